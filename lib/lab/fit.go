package lab

import (
	"context"
	"fmt"

	"github.com/caplab/caplab/internal/infer"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// newJob encodes whatever images are not in the cache.
func (c *call) newJob(ctx context.Context, p plan) (job train.Job, err error) {
	e, net := p.Settings, p.model.Net
	if err := train.CheckDevice(p.model.Device, net, e.Train); err != nil {
		return job, err
	}
	job = train.Job{
		Device: p.model.Device, Model: net, Settings: e.Train, SelfCritical: e.SelfCritical, Seed: e.Seed,
		Inherited: len(p.Parents) > 0, Minimize: lowerIsBetter(e), Status: c.status(), Log: c.log,
	}
	var cut int
	job.Train.Captions, cut = train.EncodeCaptions(p.data.Split(dataset.Train), net.Tokenizer, e.Data.MaxWords)
	job.Val.Captions, _ = train.EncodeCaptions(p.data.Split(dataset.Val), net.Tokenizer, e.Data.MaxWords)
	if !p.learns() { // scoring encodes what it needs
		return job, nil
	}
	if job.Loss.Func, err = loss.New(e.Loss); err != nil {
		return job, err
	} else if e.Loss != nil {
		job.Loss.Name = e.Loss.Name()
	}
	all, flipped, err := c.encode(ctx, p.model.Source, p.data, e)
	if err != nil {
		return job, err
	}
	images, val := len(job.Train.Captions), len(job.Val.Captions)
	job.Train.Images, job.Train.Flipped, job.Val.Images = all.Slice(0, images), flipped, all.Slice(images, images+val)
	if err := job.Precompute(ctx); err != nil {
		return job, err
	}
	c.log.Info(fmt.Sprintf("model: %d parameters, and a vocabulary of %d; training captions cut at data.max_words (%d): %d", p.Parameters, net.Tokenizer.Len(), e.Data.MaxWords, cut))
	if all := len(dataset.Captions(p.data.Split(dataset.Train))); cut > all/1000 {
		c.log.Warn(fmt.Sprintf("%d of the %d training captions are cut at %d tokens; data.max_words=0 keeps them whole", cut, all, e.Data.MaxWords))
	}
	return job, nil
}

// countFrequencies counts the n-grams of words in each image's captions.
func countFrequencies(captions [][][]int32, t tokenizer.Tokenizer) *score.Frequencies {
	words := make([][][]int32, len(captions))
	for i := range captions {
		for _, tokens := range captions[i] {
			words[i] = append(words[i], t.Words(tokens))
		}
	}
	return score.CountFrequencies(words)
}

// fit trains the model, and after each epoch keeps and scores its captions of the validation split.
func fit(ctx context.Context, p plan, job train.Job, writer *track.Writer) error {
	// Validation is greedy and under one protocol whatever the search and score
	// settings are, since those must not change which checkpoint is the best.
	greedy, err := p.model.Searcher(experiment.Search{Beam: 1}, writer.Dir())
	if err != nil {
		return err
	}
	defer greedy.Close()
	items := dataset.Items(p.data.Split(dataset.Val))
	drafted := len(dataset.UsedDrafts(p.data.Split(dataset.Val))) > 0 // which are no references
	job.Run = writer
	job.Validate = func(ctx context.Context, epoch int) (map[string]float64, error) {
		found, err := infer.Search(ctx, greedy, job.Val.Images)
		if err != nil {
			return nil, err
		}
		table := make([]results.EpochCaption, len(items))
		for i, ranked := range found {
			items[i].Caption = ranked[0].Caption
			table[i] = results.EpochCaption{Epoch: epoch, Image: items[i].ID, Caption: items[i].Caption}
		}
		if drafted {
			return nil, track.WriteTable(writer, "captions", epoch, table)
		}
		result, err := score.Score(ctx, items, score.Options{Metrics: validationMetrics(), Classes: p.data.Classes()})
		if err != nil {
			return nil, err
		}
		for _, name := range []string{p.Settings.Train.BestBy, p.Settings.Train.StopBy} {
			if reason := result.Absent[score.Metric(name)]; reason != "" {
				return nil, fmt.Errorf("%s cannot judge epoch %d: %s", name, epoch, reason)
			}
		}
		return result.ScoresByName(), track.WriteTable(writer, "captions", epoch, table)
	}
	return train.Fit(ctx, job)
}
