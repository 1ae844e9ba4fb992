package review_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/review"
)

// Caption two photos and exclude a third, with no model, and deliver them.
func Example() {
	ctx := context.Background()
	dir := cell.Must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	cell.Check(dataset.DrawScenes(dir, 3, 1))

	r := cell.Must(review.Open(ctx, lab.Lab{}, filepath.Join(dir, "images"), review.Options{Set: []string{"search.max_chars=20"}}))
	defer r.Close()
	photos, _ := r.Photos(review.Filter{})
	decided := cell.Must(r.Decide(ctx, photos[0].Approve("Two shapes."), photos[1].Approve("Shapes, on a plain ground."), photos[2].Exclude()))
	fmt.Println(decided[1].Broken)
	cell.Must(r.WriteTable(os.Stdout, filepath.Join(r.Dir(), "captions.csv"), false))
	// Output:
	// [it has 26 characters, and the most is 20]
	// image,caption,status
	// scene-00000.png,Two shapes.,approved
	// scene-00001.png,"Shapes, on a plain ground.",approved
}
