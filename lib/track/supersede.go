package track

// An inherited metric has points from earlier attempts, and this attempt has
// not yet shown from where it takes the metric up.
type inherited struct {
	count    int
	first    Point
	atFirst  int    // how many points have first's step and epoch
	next     *Point // the first point that has not
	highest  int64  // step
	reopened bool   // this attempt has logged first's step and epoch again
}

func samePlace(a, b Point) bool { return a.Step == b.Step && a.Epoch == b.Epoch }

// inherit notes a point of an earlier attempt.
func (w *Writer) inherit(p Point) {
	if isSystem(p.Name) {
		return
	}
	m := w.earlier[p.Name]
	if m == nil {
		m = &inherited{first: p, highest: p.Step}
		w.earlier[p.Name] = m
	}
	m.count, m.highest = m.count+1, max(m.highest, p.Step)
	if samePlace(p, m.first) {
		m.atFirst++
	} else if m.next == nil {
		m.next = new(p)
	}
}

// locates reports whether p shows where the program is. Many programs log at
// step 0 whenever they start, and some give every point the same step.
func (m *inherited) locates(p Point) bool {
	if m.atFirst > 1 && (p.Step == 0 || samePlace(p, m.first)) {
		return false
	}
	return p.Step != 0 || p.Epoch > m.first.Epoch
}

// redone reports whether an earlier point is work that the attempt does again from the point from.
func (m *inherited) redone(p, from Point) bool {
	// Both must have gone back, since a program may count its steps anew in each epoch.
	reached := func(p Point) bool { return p.Step >= from.Step && !(p.Epoch < from.Epoch) }
	startedOver := m.reopened && m.atFirst == 1 && (m.next == nil || reached(*m.next))
	return reached(p) || startedOver && samePlace(p, m.first)
}

// supersede drops the points of earlier attempts whose work these show to be done again.
func (w *Writer) supersede(points []Point) error {
	if len(w.earlier) == 0 {
		return nil
	}
	from, wentBack := map[string]Point{}, false
	for _, p := range points {
		m := w.earlier[p.Name]
		if _, located := from[p.Name]; m == nil || located {
			continue
		}
		if m.locates(p) {
			from[p.Name], wentBack = p, wentBack || m.reopened || p.Step <= m.highest
		} else if samePlace(p, m.first) {
			m.reopened = true
		}
	}
	if wentBack {
		if err := w.segments.compact(w.run, func(p Point, index int) bool {
			start, located := from[p.Name]
			return !located || index >= w.earlier[p.Name].count || !w.earlier[p.Name].redone(p, start)
		}); err != nil {
			return err
		}
		w.unsaved = true
	}
	for name := range from {
		delete(w.earlier, name)
	}
	return nil
}
