package rule

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// Comparison is a place where an expression compares topic.plan, or one of topic.configs, with a constant.
type Comparison struct {
	Key   string // of the config; empty for topic.plan
	Value string
}

// findComparisons returns an expression's comparisons by ==, != and in.
func findComparisons(tree *ast.AST) (found []Comparison) {
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.CallKind)) {
		call := e.AsCall()
		if !slices.Contains([]string{operators.Equals, operators.NotEquals, operators.In}, call.FunctionName()) {
			continue
		}
		for i, operand := range call.Args() {
			key, ok := comparedKey(operand)
			other := call.Args()[1-i]
			for _, item := range append([]ast.Expr{other}, other.AsList().Elements()...) {
				if value, isText := item.AsLiteral().(types.String); ok && isText {
					found = append(found, Comparison{key, string(value)})
				}
			}
		}
	}
	return found
}

// comparedKey returns k for topic.configs['k'], and "" for topic.plan. It reports false for anything else.
func comparedKey(e ast.Expr) (string, bool) {
	variable := func(e ast.Expr) string { return strings.TrimPrefix(e.AsIdent(), ".") }
	if call := e.AsCall(); call.FunctionName() == operators.Index && variable(call.Args()[0]) == "topic.configs" {
		key, _ := call.Args()[1].AsLiteral().(types.String)
		return string(key), key != ""
	}
	return "", variable(e) == "topic.plan"
}
