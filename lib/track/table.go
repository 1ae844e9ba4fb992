package track

import (
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/caplab/caplab/internal/base/fileio"
)

var tableName = regexp.MustCompile(`^\w[\w.-]*$`)

// WriteTable stores rows as one part of a table, such as one epoch's. Writing
// a part again replaces it, so a resumed run has no row twice. T is a struct,
// whose parquet tags, if it has any, name the columns.
func WriteTable[T any](w *Writer, name string, part int, rows []T) error {
	dir, err := tableDir(w.Dir(), name)
	if err != nil {
		return err
	}
	if part < 0 {
		return fmt.Errorf("part %d of table %s is negative", part, name)
	}
	return fileio.WriteParquet(segmentPath(dir, part), rows)
}

// ReadTable returns the rows of all of a table's parts, in order.
func ReadTable[T any](run *Run, name string) ([]T, error) {
	dir, err := tableDir(run.Dir, name)
	if err != nil {
		return nil, err
	}
	paths, err := parquetFiles(dir)
	var rows []T
	for _, path := range paths {
		part, err := fileio.ReadParquet[T](path)
		if err != nil {
			return nil, err
		}
		rows = append(rows, part...)
	}
	return rows, err
}

func tableDir(runDir, name string) (string, error) {
	if !tableName.MatchString(name) {
		return "", fmt.Errorf("table name %q may hold only letters, digits, dots, dashes and underscores", name)
	}
	return filepath.Join(runDir, "tables", name), nil
}
