package dataset

// Folder reads a folder's images alone, with no captions, for a metric that needs none.
// Each one's ID is its path in the folder.
func Folder(dir string) (*Dataset, error) {
	d := &Dataset{Format: "images", Drawn: true}
	return d, d.AddUncaptioned(dir)
}

// AddUncaptioned adds the images under a folder that the data lacks, as [Folder] reads them.
func (d *Dataset) AddUncaptioned(dir string) error {
	paths, err := FindImages(dir)
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, image := range d.Images {
		known[image.Path] = true
	}
	for _, path := range paths {
		if path = absolute(path); !known[path] {
			d.Images = append(d.Images, Image{ID: inside(absolute(dir), path), Path: path, Drawn: d.Drawn})
		}
	}
	return nil
}

// Files returns each image's file by its ID, as [score.Options] takes them.
func (d *Dataset) Files() map[string]string {
	files := make(map[string]string, len(d.Images))
	for _, image := range d.Images {
		files[image.ID] = image.Path
	}
	return files
}
