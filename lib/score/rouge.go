package score

import "context"

// measureROUGE computes ROUGE-L (Lin, 2004), which rests on the longest common
// subsequence of a caption and a reference.
func measureROUGE(_ context.Context, c *corpus, opts Options) ([]Statistic, error) {
	statistics := make([]Statistic, len(c.images))
	for i, img := range c.images {
		statistics[i] = averaged(img.id, ROUGEL, rougeL(img, opts.Protocol))
	}
	return statistics, nil
}

func rougeL(img image, protocol Protocol) float64 {
	var best PRF
	for i := range img.references {
		reference := img.references[i].sequence
		common := float64(commonSubsequence(img.caption.sequence, reference))
		p, r := ratio(common, float64(len(img.caption.sequence))), ratio(common, float64(len(reference)))
		best = PRF{P: max(best.P, p), R: max(best.R, r), F1: max(best.F1, fMeasure(p, r, 1))}
	}
	if protocol == NLTK {
		return best.F1
	}
	// COCO may take precision from one reference and recall from another.
	return fMeasure(best.P, best.R, 1.2)
}

func fMeasure(precision, recall, beta float64) float64 {
	return ratio((1+beta*beta)*precision*recall, recall+beta*beta*precision)
}

// commonSubsequence is the length of the longest common subsequence.
func commonSubsequence(a, b []int32) int {
	var space [maxCaptionWords + 1]int16
	row := space[:len(b)+1]
	for _, x := range a {
		var diagonal int16
		for j, y := range b {
			above := row[j+1]
			if x == y {
				row[j+1] = diagonal + 1
			} else {
				row[j+1] = max(above, row[j])
			}
			diagonal = above
		}
	}
	return int(row[len(b)])
}
