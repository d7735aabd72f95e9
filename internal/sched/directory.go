package sched

// A directory finds the goroutines that a script names, in constant time.
type directory struct {
	buckets [1 << 12]*Task
	used    []uint16 // the buckets to empty for the next schedule
}

func (d *directory) clear() {
	for _, bucket := range d.used {
		d.buckets[bucket] = nil
	}
	d.used = d.used[:0]
}

func (d *directory) add(t *Task) {
	bucket := uint16(t.Key % uint64(len(d.buckets)))
	if d.buckets[bucket] == nil {
		d.used = append(d.used, bucket)
	}
	t.sameBucket, d.buckets[bucket] = d.buckets[bucket], t
}

// ready returns the goroutine with that key if it can run, or else nil.
func (d *directory) ready(key uint64) *Task {
	for t := d.buckets[key%uint64(len(d.buckets))]; t != nil; t = t.sameBucket {
		if t.Key == key && t.State == Ready {
			return t
		}
	}
	return nil
}
