package texttable

import (
	"regexp"
	"strings"
)

// A Paper is a table as papers print it.
type Paper struct {
	Header  []string
	Rows    []PaperRow
	Caption string
	// Signatures end the caption, in a typewriter's face.
	Signatures []string
}

// A PaperRow that stands Apart has a rule above it.
type PaperRow struct {
	Label string
	Cells []PaperCell
	Apart bool
}

// A PaperCell with no Value is a dash.
type PaperCell struct {
	Value, Deviation, Mark string
	Bold                   bool
}

var latexEscapes = strings.NewReplacer(
	`\`, `\textbackslash{}`, `~`, `\textasciitilde{}`, `^`, `\textasciicircum{}`, `<`, `\textless{}`, `>`, `\textgreater{}`,
	`|`, `\textbar{}`, `&`, `\&`, `%`, `\%`, `$`, `\$`, `#`, `\#`, `_`, `\_`, `{`, `\{`, `}`, `\}`, `[`, `{[}`, `*`, `{*}`,
	`±`, `$\pm$`, `×`, `$\times$`, `↓`, `$\downarrow$`, `†`, `$\dagger$`, `‡`, `$\ddagger$`)

func latexText(text string) string { return latexEscapes.Replace(Plain(text)) }

// LaTeX returns a table environment, which needs the package booktabs.
func (p Paper) LaTeX() string {
	caption := latexText(p.Caption)
	for _, signature := range p.Signatures {
		caption += ` {\footnotesize\texttt{` + strings.ReplaceAll(latexText(signature), `\textbar{}`, `\textbar\protect\linebreak[0]\hspace{0pt plus 1em}`) + "}}"
	}
	lines := []string{
		`% needs \usepackage{booktabs}`, `\begin{table}[t]`, `\centering`, `\caption{` + caption + "}", `\medskip`,
		`\begin{tabular}{l` + strings.Repeat("r", len(p.Header)-1) + "}", `\toprule`, join(p.Header, " & ", latexText) + ` \\`,
	}
	for i, row := range p.Rows {
		if i == 0 || row.Apart {
			lines = append(lines, `\midrule`)
		}
		cells := []string{latexText(row.Label)}
		for _, c := range row.Cells {
			text := strings.Replace(c.Value, "-", "$-$", 1)
			if c.Value == "" {
				text = "--"
			} else if c.Bold {
				text = `\textbf{` + text + "}"
			}
			if c.Deviation != "" {
				text += ` $\pm$ ` + c.Deviation
			}
			if c.Mark != "" { // which takes no room, so that the digits line up
				text += `\rlap{\textsuperscript{` + latexText(c.Mark) + "}}"
			}
			cells = append(cells, text)
		}
		lines = append(lines, strings.Join(cells, " & ")+` \\`)
	}
	return strings.Join(append(lines, `\bottomrule`, `\end{tabular}`, `\end{table}`, ""), "\n")
}

var markdownSpecial = regexp.MustCompile("[\\\\`*_<>|&~$]|\\]\\(")

func markdownText(text string) string { return markdownSpecial.ReplaceAllString(Plain(text), `\$0`) }

// Markdown returns the table, with its caption below.
func (p Paper) Markdown() string {
	lines := []string{"| " + join(p.Header, " | ", markdownText) + " |", "| ---" + strings.Repeat(" | ---:", len(p.Header)-1) + " |"}
	for _, row := range p.Rows {
		cells := []string{markdownText(row.Label)}
		for _, c := range row.Cells {
			text := c.Value
			if c.Value == "" {
				text = "–"
			} else if c.Bold {
				text = "**" + text + "**"
			}
			if c.Deviation != "" {
				text += " ± " + c.Deviation
			}
			cells = append(cells, text+c.Mark)
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
	}
	caption := markdownText(p.Caption)
	for _, signature := range p.Signatures {
		caption += " `" + strings.ReplaceAll(Plain(signature), "`", "'") + "`"
	}
	return strings.Join(append(lines, "", caption, ""), "\n")
}
