// Package loss is where a training loss of your own is made known.
//
// A loss is a struct of options with a Name method, and a function from the
// model's logits and the targets to a number for each token. [Register] joins
// the two. An experiment then chooses it with loss.name, and sets or sweeps its
// options like any other setting:
//
//	e.Set("loss.name=focal", "loss.gamma=1")
//
// Training weighs the tokens, leaves out the padding and takes the gradient.
// Validation logs the loss as val/focal, which train.best_by can name. It also
// logs the plain cross-entropy as val/loss, so that runs with different losses
// can be compared. A run's fingerprint covers the function's graph, so an edited
// loss trains a new run. A self-critical stage learns from its reward alone.
package loss
