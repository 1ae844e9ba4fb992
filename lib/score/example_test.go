package score_test

import (
	"context"
	"fmt"
	"log"

	"github.com/caplab/caplab/lib/score"
)

func Example() {
	items := []score.Item{
		{ID: "1", Caption: "A dog runs on the grass.", References: []string{"A dog runs across the grass.", "A brown dog on a lawn."}},
		{ID: "2", Caption: "Two cows in a field.", References: []string{"Two cows in a field.", "Cattle graze."}},
	}
	metrics := []score.Metric{score.BLEU4, score.ROUGEL, score.CIDEr}
	result, err := score.Score(context.Background(), items, score.Options{Metrics: metrics})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range metrics {
		fmt.Printf("%s %.3f\n", m, result.Scores[m])
	}
	fmt.Println(result.Signature)
	// Output:
	// bleu4 0.649
	// rouge_l 0.917
	// cider 3.811
	// protocol:coco|tokenizer:ptb|images:2|refs:2|data:ea6844ac|version:1
}

func ExampleMatch() {
	predictions := []score.Item{{ID: "42", Caption: "a dog"}, {ID: "43", Caption: "a cat"}}
	references := []score.Item{{ID: "val2017/000000000042.jpg", References: []string{"A dog sleeps."}}}
	items, unmatched, err := score.Match(predictions, references)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(items[0].ID, "→", items[0].Caption)
	fmt.Println(unmatched.Warnings()[0])
	// Output:
	// val2017/000000000042.jpg → a dog
	// predictions for images without references, not scored: 1 (43)
}
