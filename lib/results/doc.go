// Package results reads captioning runs back: their settings, their stored
// evaluations, and how they compare. It does not link GoMLX, so a program that
// only looks at runs builds and starts quickly. Package view draws them.
//
// An [Evaluation] is a split's captions with their scores. [Of] returns a run's own,
// which is the one on its own data with its best checkpoint and its own search:
//
//	evaluation, err := results.Of(run, "test")
//	fmt.Println(evaluation.Scores[score.CIDEr], evaluation.Items[0].Caption)
//
// [List] has the others too, and [Evaluation.Rescore] scores the same captions
// under another protocol without the model or the data.
//
// [Compare] tests evaluations against the first, over the images that they share,
// and joins the seeds of one experiment. [Export] writes runs, points and captions
// as three Parquet tables, which [ReadExport], pandas and DuckDB read.
package results
