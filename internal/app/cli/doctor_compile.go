package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/caplab/caplab/internal/app/rehearsal"
)

// compileFor tells of each program as it is done, since the whole takes minutes.
func (a *app) compileFor(ctx context.Context, gpu string, cases []string) error {
	var faults error
	results, rows := []rehearsal.Result{}, [][]string{{"case", "program", "compiles in", "memory"}}
	err := rehearsal.Run(ctx, gpu, max(a.lab.Devices, 1), cases, a.lab.Status, func(r rehearsal.Result) {
		row := []string{r.Case, r.Program, fmt.Sprintf("%.1f s", r.Seconds), size(r.Memory)}
		if r.Fault != "" {
			row, faults = []string{r.Case, "", "FAULT", ""}, errors.Join(faults, fmt.Errorf("%s: %s", r.Case, r.Fault))
		} else if !r.Fits {
			row[3] += ", TOO MUCH"
			faults = errors.Join(faults, fmt.Errorf("%s: its %s needs %s, and the %s has too little memory", r.Case, r.Program, size(r.Memory), gpu))
		}
		fmt.Fprintf(a.lab.Status, "%s: %s %s\n", row[0], row[1], row[2])
		results, rows = append(results, r), append(rows, row)
	})
	if len(results) == 0 {
		return err
	}
	return errors.Join(emit(a, results, func() error { return a.table(rows) }), faults, err)
}
