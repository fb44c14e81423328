package worklist

import "fmt"

// RejectFiles returns an error if a task of list has the key "files". It validates a list for a role that has no blob store.
func RejectFiles(list *List) error {
	for _, name := range list.Names() {
		if err := list.Tasks[name].RejectFiles(name); err != nil {
			return err
		}
	}
	return nil
}

// RejectFiles is the function RejectFiles for the one task called taskName.
func (d *Definition) RejectFiles(taskName string) error {
	if d.Files == nil {
		return nil
	}
	return fmt.Errorf(`task %q: files needs a blob store, which a shared Redis does not have by default; add the section "storage" to the config of every front and boss`, taskName)
}
