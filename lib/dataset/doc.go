// Package dataset reads images with their captions, objects and splits from the
// layouts in which people have them.
//
// [Load] recognises a folder by its files: Flickr8k and Flickr30k, COCO,
// Karpathy's JSON, Pascal VOC, Supervisely, a text file beside each image, or
// any table of images and captions, in CSV, JSON, Parquet, a workbook or
// WebDataset shards. Data that has objects and no captions gets captions made
// from the objects.
//
// Nothing is dropped in silence. [Dataset.Skipped] gives the reason for each row
// or image that cannot be used, and [Dataset.Summary] says which files and fields
// were read, and which were not.
//
// [DrawScenes] makes a small data set from nothing, to try things on.
package dataset
