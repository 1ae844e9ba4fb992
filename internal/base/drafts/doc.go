// Package drafts writes a model's captions where people correct them, and tells later which
// captions are still as the model wrote them.
//
// A hidden record lies beside each table, and in each folder of text files. It holds digests
// of each image's name and caption, so it survives sorting, a spreadsheet and a move. It only
// grows, and is on disk before the captions are, so a crash never leaves a draft unrecorded.
//
// A [Ledger] reads the records, and an [Output] writes drafts without ever replacing a person's caption.
package drafts
