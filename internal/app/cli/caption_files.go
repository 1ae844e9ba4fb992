package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/lib/lab"
)

// captionFormats write the file of --out, by its extension.
var captionFormats = map[string]func(io.Writer, []captioned) error{
	".csv": func(w io.Writer, all []captioned) error {
		return texttable.CSV(w, append([][]string{{"image", "caption"}}, captionRows(all)...))
	},
	".json": func(w io.Writer, all []captioned) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(all)
	},
	".jsonl": func(w io.Writer, all []captioned) (err error) {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		for i := 0; i < len(all) && err == nil; i++ {
			err = encoder.Encode(all[i])
		}
		return err
	},
}

// captionFiles are the images of one caption command, and the files that it writes.
type captionFiles struct {
	paths    []string
	out      string
	sidecar  bool
	force    bool
	sidecars int
	kept     []string // text files of the user's, where a sidecar would go
}

// newCaptionFiles refuses, before any work, what could not be written. Without
// --out, it leaves out the images that already have a text file of the user's.
func (a *app) newCaptionFiles(ctx context.Context, paths []string, out string, sidecar bool) (*captionFiles, error) {
	f := &captionFiles{out: out, sidecar: sidecar, force: a.force}
	if out != "" {
		if captionFormats[strings.ToLower(filepath.Ext(out))] == nil {
			return nil, fmt.Errorf("--out %s should end in .csv, .json or .jsonl", out)
		} else if err := output.Check(a.force, out); err != nil {
			return nil, err
		}
	}
	owners := map[string]string{}
	for _, path := range paths {
		text := sidecarOf(path)
		if other := owners[text]; sidecar && other != "" && other != path {
			return nil, fmt.Errorf("%s and %s would both have their caption in %s; rename one, or use --out", other, path, text)
		}
		if owners[text] = path; sidecar && out == "" && !a.force && !output.MayWriteUnmarked(text) {
			f.kept = append(f.kept, text)
		} else {
			f.paths = append(f.paths, path)
		}
	}
	return f, ctx.Err()
}

func sidecarOf(image string) string {
	if imagefile.Named(image) {
		image = strings.TrimSuffix(image, filepath.Ext(image))
	}
	return image + ".txt"
}

// caption writes each sidecar as its caption comes, and the table at the end or when the work stops.
func (f *captionFiles) caption(ctx context.Context, captioner *lab.Captioner) ([]captioned, error) {
	all := []captioned{}
	err := captioner.CaptionEach(ctx, f.paths, func(i int, caption string) error {
		all = append(all, captioned{Image: f.paths[i], Caption: caption})
		if text := sidecarOf(f.paths[i]); f.sidecar && !f.force && !output.MayWriteUnmarked(text) {
			f.kept = append(f.kept, text)
		} else if f.sidecar {
			f.sidecars++
			return output.WriteUnmarked(text, []byte(caption+"\n"))
		}
		return nil
	})
	if f.out == "" || len(all) == 0 {
		return all, err
	}
	return all, errors.Join(err, output.Write(context.WithoutCancel(ctx), f.out, f.force, func(w io.Writer) error {
		return captionFormats[strings.ToLower(filepath.Ext(f.out))](w, all)
	}))
}

func (f *captionFiles) report(w io.Writer) error {
	var lines strings.Builder
	if f.out != "" {
		fmt.Fprintf(&lines, "wrote %d captions to %s\n", len(f.paths), f.out)
	}
	if f.sidecar {
		fmt.Fprintf(&lines, "wrote %d text files beside their images\n", f.sidecars)
	}
	if len(f.kept) > 0 {
		fmt.Fprintf(&lines, "kept %d text files that are not as caplab wrote them, such as %s; --force replaces them\n", len(f.kept), f.kept[0])
	}
	_, err := io.WriteString(w, texttable.PlainLines(lines.String()))
	return err
}
