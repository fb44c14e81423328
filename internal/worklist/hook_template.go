package worklist

import (
	"maps"
	"regexp/syntax"
	"slices"
	"strings"
)

// canSatisfyRule reports whether rule may accept some expansion of a template. constants are the texts
// around the template's placeholders. A false result is certain; a true one is not.
func canSatisfyRule(constants []string, rule *ArgumentRule) bool {
	glob := strings.Join(constants, "*")
	if rule.Enum != nil && !slices.ContainsFunc(rule.Enum, func(value string) bool { return MatchGlob(glob, value) }) {
		return false
	}
	return rule.Pattern == "" || canMatchPattern(constants, rule.Pattern)
}

// canMatchPattern simulates the NFA of pattern over constants, with any text between them.
// It treats empty-width assertions as satisfied.
func canMatchPattern(constants []string, pattern string) bool {
	expression, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return true // reported by validateRule
	}
	program, err := syntax.Compile(expression.Simplify())
	if err != nil {
		return true
	}
	states := findReachableStates(program, []uint32{uint32(program.Start)}, false)
	for index, constant := range constants {
		states = findReachableStates(program, states, index > 0)
		for _, character := range constant {
			var nextStates []uint32
			for _, state := range states {
				if instruction := &program.Inst[state]; consumesRune(instruction) && instruction.MatchRune(character) {
					nextStates = append(nextStates, instruction.Out)
				}
			}
			states = findReachableStates(program, nextStates, false)
		}
	}
	return slices.ContainsFunc(states, func(state uint32) bool { return program.Inst[state].Op == syntax.InstMatch })
}

// findReachableStates returns the epsilon closure of states or, with consumeText, the states after any text.
func findReachableStates(program *syntax.Prog, states []uint32, consumeText bool) []uint32 {
	visited := map[uint32]bool{}
	for pending := slices.Clone(states); len(pending) > 0; pending = pending[1:] {
		if visited[pending[0]] {
			continue
		}
		visited[pending[0]] = true
		switch instruction := &program.Inst[pending[0]]; {
		case instruction.Op == syntax.InstAlt || instruction.Op == syntax.InstAltMatch:
			pending = append(pending, instruction.Out, instruction.Arg)
		case instruction.Op == syntax.InstMatch || instruction.Op == syntax.InstFail:
		case consumeText || !consumesRune(instruction):
			pending = append(pending, instruction.Out)
		}
	}
	return slices.Collect(maps.Keys(visited))
}

func consumesRune(instruction *syntax.Inst) bool {
	return slices.Contains([]syntax.InstOp{syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL}, instruction.Op)
}
