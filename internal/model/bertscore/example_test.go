package bertscore_test

import (
	"context"
	"fmt"

	"github.com/caplab/caplab/internal/model/bertscore"
	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/score"
)

// Neither caption shares a noun or a verb with the reference, and one means the same.
func Example() {
	references := []string{"a dog runs on the beach"}
	scores := cell.Must(bertscore.Scorer{Device: "cpu"}.Compare(context.Background(), []score.Item{
		{Caption: "a puppy sprints on the sand", References: references},
		{Caption: "a clerk types on the keyboard", References: references},
	}))
	fmt.Println(scores[0].F1 > scores[1].F1)
	// Output: true
}
