package results_test

import (
	"context"
	"fmt"
	"log"

	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
)

// For a run's own captions, take the evaluation from [results.Of].
func ExampleCompare() {
	entry := func(name, first, second string) results.Entry {
		evaluation, err := results.Evaluate(context.Background(), []score.Item{
			{ID: "1.jpg", Caption: first, References: []string{"a dog runs fast"}},
			{ID: "2.jpg", Caption: second, References: []string{"two cows eat grass"}},
		}, score.Options{Metrics: []score.Metric{score.BLEU1}})
		if err != nil {
			log.Fatal(err)
		}
		return results.Entry{Name: name, Evaluation: evaluation}
	}
	c := results.Compare([]results.Entry{
		entry("before", "a cat sits still", "two cows stand still"),
		entry("after", "a dog runs away", "two cows eat grass"),
	})
	fmt.Printf("%+.2f\n", c.Rows[1].Differences[score.BLEU1].Delta)
	// Output: +0.50
}
