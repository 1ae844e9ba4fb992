// Package review is the loop from a folder with no captions to a captioner in your own
// style: a model drafts, a person corrects, the model learns, and both are compared.
// The page of caplab review is built on it.
//
//	r, err := review.Open(ctx, lab.Lab{}, "photos", review.Options{})
//	defer r.Close()
//	err = r.DraftAll(ctx)
//	photo := r.Queue(1)[0] // the least certain draft
//	_, err = r.Decide(ctx, photo.Approve("A grey cat on a sofa."))
//	round, err := r.Train(ctx)
//	comparison, err := r.Compare(ctx)
//	tally, err := r.Deliver(ctx, review.Delivery{Table: "captions.csv"})
//
// Each decision is a line of the folder's reviews.jsonl, which package dataset reads. Drafts are
// in the cache and rounds are ordinary runs, so another process goes on where this one stopped.
package review
