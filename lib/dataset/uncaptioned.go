package dataset

import "path/filepath"

// Folder reads a folder's images alone, with no captions, for a metric that needs none.
// Each one's ID is its path in the folder.
func Folder(dir string) (*Dataset, error) {
	paths, err := FindImages(dir)
	if err != nil {
		return nil, err
	}
	d := &Dataset{Format: "images", Drawn: true}
	for _, path := range paths {
		id, err := filepath.Rel(dir, path)
		if err != nil {
			return nil, err
		}
		d.Images = append(d.Images, Image{ID: filepath.ToSlash(id), Path: path, Drawn: true})
	}
	return d, nil
}

// Files returns each image's file by its ID, as [score.Options] takes them.
func (d *Dataset) Files() map[string]string {
	files := make(map[string]string, len(d.Images))
	for _, image := range d.Images {
		files[image.ID] = image.Path
	}
	return files
}
