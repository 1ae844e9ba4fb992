package results

import (
	"crypto/sha256"
	"encoding/hex"
	"reflect"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/texttable"
)

// csvDigest returns the SHA-256 of the CSV that was exported along with a Parquet
// table, or "" if that is no export. It tells whether a CSV that has lost its mark,
// or never had one, is still as it was written.
func csvDigest(parquetPath string) string {
	header := fileio.SealedColumns(parquetPath)
	hash := sha256.New()
	if header == nil || texttable.CSV(hash, [][]string{header}) != nil {
		return ""
	}
	if fileio.ScanParquet[struct{}](parquetPath, nil, func(group parquet.RowGroup) error {
		rows := group.Rows()
		defer rows.Close()
		_, err := parquet.CopyRows(parquet.RowWriterFunc(func(batch []parquet.Row) (int, error) {
			lines := make([][]string, len(batch))
			for i, row := range batch {
				for column, values := range row.Range {
					lines[i] = append(lines[i], cell(reflect.ValueOf(goValue(group.Schema().Fields()[column], values))))
				}
			}
			return len(batch), texttable.CSV(hash, lines)
		}), rows)
		return err
	}) != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// goValue returns what a column's values in one row were written from.
func goValue(field parquet.Field, values []parquet.Value) any {
	switch value := values[0]; {
	case !field.Leaf():
		var list []string
		for _, value := range values {
			if !value.IsNull() {
				list = append(list, value.String())
			}
		}
		return list
	case value.IsNull():
		return nil
	case value.Kind() == parquet.Double:
		return value.Double()
	case field.Name() == "time" || field.Name() == "created":
		return time.UnixMicro(value.Int64())
	}
	return values[0].String()
}
