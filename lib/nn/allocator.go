//go:build caplab_allocator

package nn

// A notebook's kernel sets the tag, since it writes each cell's main package itself.
import _ "github.com/caplab/caplab/lib/allocator"
