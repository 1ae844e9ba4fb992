// Package dataset reads images with their captions, objects and splits from the
// layouts in which people have them.
//
// [Load] recognises a folder by its files: Flickr8k and Flickr30k, COCO,
// Karpathy's JSON, Pascal VOC, Supervisely, metadata.csv or metadata.jsonl, or
// a .txt beside each image. Data that has objects and no captions gets captions
// made from the objects. Whatever cannot be used is listed in [Dataset.Skipped].
//
// [DrawScenes] makes a small data set from nothing, to try things on.
package dataset
