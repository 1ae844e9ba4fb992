// Package lab is the front door: it trains an experiment, evaluates a run, and
// loads a run to caption new images. The zero [Lab] is ready to use.
//
// # Training
//
// [Lab.Train] takes an experiment from its raw files to a scored run:
//
//	e, err := experiment.Load("flickr8k", "data.dir=photos", "decoder.layers=4")
//	run, err := lab.Lab{}.Train(ctx, e)
//	fmt.Println(run.Scores["val"]["cider"])
//
// A run is known by a fingerprint of its settings, data and model, and nothing is kept
// in memory between calls. So the same call again returns the finished run for next to
// nothing, and resumes one that was interrupted. [Lab.Sweep] trains many variants.
//
// # Evaluating
//
// [Lab.Evaluate] captions and scores a split, and stores the evaluation in the run.
// With the zero [Options] that is the run's own evaluation, which tables show. One with
// other data, another checkpoint or another search is stored beside it.
//
// # Captioning
//
// A [Captioner] holds a model's weights and compiled code, so make one and keep it:
//
//	captioner, err := lab.Lab{}.Captioner(ctx, run, lab.Options{})
//	defer captioner.Close()
//	caption, err := captioner.CaptionReader(ctx, upload)
//
// It needs only the run's folder, or the smaller one that [Lab.Pack] writes. Every way of
// captioning goes through [Captioner.Stream], whose requests may each have a prompt.
package lab
