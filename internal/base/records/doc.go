// Package records reads any table as records with named fields, and decides
// which of those hold the image, the captions and the split. Data sets,
// references and predictions are all read through it.
//
// [Open] recognises a file: CSV and its kin, JSON, JSON Lines, Parquet, a
// workbook or a WebDataset shard. [Source.Table] flattens it, so that a nested
// field has a dotted name and a list gives its field several values.
// [Table.Choose] settles the fields from their names and values, or says which
// it cannot choose between. [Table.Rows] then yields one row for every record,
// with the reason if it cannot be used.
package records
