package lab_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/rerank"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
)

func TestAnEnsemblesNeighboursAreItsTrainingImagesAlone(t *testing.T) {
	l, _ := newLab(t)
	judge := vlmtest.SigLIP(t, 1)
	e := tiny(t, 40, "ensemble=2", "encoder.name="+judge, "search.rerank=both", "search.fit_model="+judge, "score.metrics=quick")
	run, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	examples, err := fileio.ReadParquet[rerank.Example](filepath.Join(run.Dir, rerank.ExamplesFile))
	require.NoError(t, err)
	data, err := dataset.Load(e.Data)
	require.NoError(t, err)
	require.Len(t, examples, len(data.Split(dataset.Train)))
	for i, image := range data.Split(dataset.Train) {
		require.Equal(t, image.Captions, examples[i].Captions)
	}
	for _, member := range parents(t, l, run) {
		require.NoFileExists(t, filepath.Join(member.Dir, rerank.ExamplesFile), "a run keeps captions only if its own search needs them")
	}

	own, err := results.Of(run, "val")
	require.NoError(t, err)
	again, err := l.Evaluate(t.Context(), run, "val", lab.Options{})
	require.NoError(t, err)
	require.Equal(t, own.Key, again.Key)
	other, err := l.Evaluate(t.Context(), run, "val", lab.Options{Set: []string{"search.fit_model=" + vlmtest.SigLIP(t, 2)}})
	require.NoError(t, err)
	require.NotEqual(t, own.Source.Decoding, other.Source.Decoding, "the judge's weights are in the key")
}

func TestARunThatWasTrainedWithoutRerankingFindsNeighboursInItsOwnData(t *testing.T) {
	l, status := newLab(t)
	e := tiny(t, 40, "score.metrics=quick")
	run, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	options := lab.Options{Set: []string{"search.rerank=neighbours", "search.fit_model=" + vlmtest.SigLIP(t, 1)}}
	reranker := func(data string) string {
		evaluation, err := l.Evaluate(t.Context(), run, "val", lab.Options{Set: options.Set, Data: data})
		require.NoError(t, err)
		require.Contains(t, evaluation.Source.Overrides, "search.rerank=neighbours")
		return evaluation.Source.Model.Reranker
	}
	whole, elsewhere := reranker(""), t.TempDir()
	require.NoError(t, dataset.DrawScenes(elsewhere, 30, 2))
	require.Equal(t, whole, reranker(elsewhere), "the data that it is scored on gives it none")

	pack, err := l.Pack(t.Context(), run, filepath.Join(t.TempDir(), "pack"), lab.PackOptions{})
	require.NoError(t, err)
	require.NoFileExists(t, filepath.Join(pack.Dir, rerank.ExamplesFile))
	_, err = l.Captioner(t.Context(), pack, options)
	require.ErrorContains(t, err, "a pack has them only if its run was trained with that search")

	data, err := dataset.Load(e.Data)
	require.NoError(t, err)
	require.NoError(t, os.Remove(data.Split(dataset.Train)[0].Path))
	require.NotEqual(t, whole, reranker(""), "the neighbours are in the key")
	require.Contains(t, status.String(), "1 of the training images of run "+run.ID+" are gone")

	require.NoError(t, os.RemoveAll(e.Data.Dir))
	_, err = l.Captioner(t.Context(), run, options)
	require.ErrorContains(t, err, "search.rerank needs the training images of run "+run.ID)
}

func TestPrecomputedFeaturesHaveNeighboursButNoFit(t *testing.T) {
	l, status := newLab(t)
	_, err := l.Train(t.Context(), onFeatures(t, "data.min_count=1", "search.rerank=fit", "search.fit_model="+vlmtest.SigLIP(t, 1)))
	require.ErrorContains(t, err, "search.rerank=fit must see the images")
	runs, err := l.Store().List()
	require.NoError(t, err)
	require.Empty(t, runs, "it is refused before any training")

	run, err := l.Train(t.Context(), onFeatures(t, "data.min_count=1", "search.rerank=neighbours", "search.beam=1"))
	require.NoError(t, err)
	require.FileExists(t, filepath.Join(run.Dir, rerank.ExamplesFile))
	require.Contains(t, status.String(), "search.rerank has only one caption of each image to choose from")
}

// Each photo's caption is a word of its own, so a neighbour that agreed with it could only be itself or its twin.
func TestATrainingImageGetsNoHelpFromItsOwnCaptions(t *testing.T) {
	l, _ := newLab(t)
	dir, table := t.TempDir(), "image,caption,split\n"
	var requests []lab.Request
	for i := range 7 {
		for frame := range 2 {
			name := fmt.Sprintf("%d-%d.jpg", i, frame)
			requests = append(requests, lab.Request{Path: testenv.Write(t, dir, name, testenv.JPEG(t, testenv.Frame(i, frame), 1))})
			table += fmt.Sprintf("%s,word%d,%s\n", name, i, []string{"train", "val"}[i/6])
		}
	}
	testenv.Write(t, dir, "captions.csv", table)
	run, err := l.Train(t.Context(), tiny(t, 3, "data.dir="+dir, "data.min_count=1", "train.epochs=20", "train.best_by=loss", "score.metrics=quick",
		"search.beam=12", "search.rerank=neighbours", "search.neighbours=12", "search.fit_model="+vlmtest.SigLIP(t, 1)))
	require.NoError(t, err)
	captioner, err := l.Captioner(t.Context(), run, lab.Options{})
	require.NoError(t, err)
	defer captioner.Close()
	found, err := captioner.Answer(t.Context(), requests[:12]...)
	require.NoError(t, err)
	own, helped := 0, 0
	for i, result := range found {
		for _, c := range result.Candidates {
			if c.Caption == fmt.Sprint("word", i/2) {
				own++
				require.Zero(t, c.Parts.Neighbours)
			} else if c.Parts.Neighbours > 0 {
				helped++
			}
		}
	}
	require.Positive(t, own)
	require.Positive(t, helped)
}
