package track

import "fmt"

// Amend changes the record of a finished run, such as to add scores that were
// measured after it ended. change gets the record as it is on disk, and no other
// process changes that meanwhile. r itself stays as it was read.
func (r *Run) Amend(change func(stored *Run) error) error {
	lock, err := lockRun(r.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	stored, err := readRecord(r.Dir)
	if err != nil {
		return err
	}
	if stored.Status != Finished {
		return fmt.Errorf("run %s has not finished, so only its writer can change it", r.ID)
	}
	if err := change(stored); err != nil {
		return err
	}
	return stored.save(r.Dir)
}
