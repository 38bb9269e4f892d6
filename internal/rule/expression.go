package rule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
)

const (
	// maxExpressionCost bounds one evaluation, in CEL's units of about one operation each.
	maxExpressionCost = 100_000
	maxExpressionSize = 4096
)

// Expression is a custom rule on topics, written in CEL.
type Expression struct {
	Rule        string // its name in violations
	Message     string
	Require     string // the expression as it was written, on one line
	Reads       Reads
	Comparisons []Comparison
	program     cel.Program
}

// Reads lists the inputs that an expression uses, out of those that can differ between two requests for one topic.
type Reads struct {
	Partitions, ReplicationFactor, Principal bool
	Configs                                  []string
	AllConfigs                               bool // it uses the map other than by a constant key
}

// State reports whether the expression reads a topic's counts or configs.
func (r *Reads) State() bool {
	return r.Partitions || r.ReplicationFactor || r.AllConfigs || len(r.Configs) > 0
}

// Inputs are the values of an expression's variables.
type Inputs struct {
	Name, Plan, Principal         string
	Partitions, ReplicationFactor int
	Configs                       map[string]string
	Namespace                     *Namespace
}

// CompileExpression parses and type-checks a rule. Without a message, the expression itself is shown.
func CompileExpression(name, require, message string) (*Expression, error) {
	if strings.TrimSpace(require) == "" {
		return nil, errors.New("a rule needs an expression in require")
	}
	// Each field is a variable with a dotted name, so that a misspelt one fails the type check.
	env, err := cel.NewEnv(
		cel.Variable("topic.name", cel.StringType),
		cel.Variable("topic.plan", cel.StringType),
		cel.Variable("topic.partitions", cel.IntType),
		cel.Variable("topic.replication_factor", cel.IntType),
		cel.Variable("topic.configs", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable(namespaceVariable+".name", cel.StringType),
		cel.Variable(namespaceVariable+".tenant", cel.StringType),
		cel.Variable(namespaceVariable+".instance", cel.StringType),
		cel.Variable(namespaceVariable+".environment", cel.StringType),
		cel.Variable("principal", cel.StringType),
		ext.Strings(), cel.ParserExpressionSizeLimit(maxExpressionSize),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
	)
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(renameNamespace(require))
	if issues.Err() != nil {
		return nil, compileError(issues)
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("the expression gives %s, and must give true or false", checked.OutputType())
	}
	program, err := env.Program(checked, cel.CostLimit(maxExpressionCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, fmt.Errorf("the expression cannot be prepared: %w", err)
	}
	if message == "" {
		message = "it must satisfy " + strings.Join(strings.Fields(require), " ")
	}
	tree := checked.NativeRep()
	return &Expression{
		Rule: "rules." + name, Message: message, Require: strings.Join(strings.Fields(require), " "),
		Reads: findReads(tree), Comparisons: findComparisons(tree), program: program,
	}, nil
}

// Named returns a copy with another name, and another message if one is given. It shares the compiled program.
func (e *Expression) Named(name, message string) *Expression {
	named := *e
	named.Rule, named.Message = "rules."+name, cmp.Or(message, e.Message)
	return &named
}

// namespaceVariable replaces the identifier "namespace", which CEL reserves. It has the same length, so the columns in
// CEL's errors stay correct.
const namespaceVariable = "nameSpace"

// renameNamespace replaces the identifier namespace with namespaceVariable, except in string literals and comments.
func renameNamespace(source string) string {
	return regexp.MustCompile(`(?s)//[^\n]*|[rR](?:""".*?"""|'''.*?'''|"[^"]*"|'[^']*')|`+
		`"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.?\w+`).
		ReplaceAllStringFunc(source, func(token string) string {
			if token == "namespace" {
				return namespaceVariable
			}
			return token
		})
}

// compileError turns CEL's first issue into a one-line error in the user's own terms.
func compileError(issues *cel.Issues) error {
	first := issues.Errors()[0]
	cause := strings.ReplaceAll(strings.TrimSuffix(first.Message, " (in container '')"), namespaceVariable, "namespace")
	switch cause {
	case "undeclared reference to 'topic'":
		cause = "topic has the fields name, plan, partitions, replication_factor and configs"
	case "undeclared reference to 'namespace'":
		cause = "namespace has the fields name, tenant, instance and environment"
	}
	return fmt.Errorf("CEL, at character %d: %s", max(first.Location.Column(), 0)+1, cause)
}

// findReads returns the inputs that a checked expression uses.
func findReads(tree *ast.AST) Reads {
	var reads Reads
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		switch strings.TrimPrefix(e.AsIdent(), ".") {
		case "principal":
			reads.Principal = true
		case "topic.partitions":
			reads.Partitions = true
		case "topic.replication_factor":
			reads.ReplicationFactor = true
		case "topic.configs":
			if key, ok := constantKey(e); ok {
				reads.Configs = append(reads.Configs, key)
			} else {
				reads.AllConfigs = true
			}
		}
	}
	return reads
}

// constantKey returns k where the map is used as m['k'] or 'k' in m.
func constantKey(configs ast.NavigableExpr) (string, bool) {
	parent, ok := configs.Parent()
	if !ok || parent.Kind() != ast.CallKind {
		return "", false
	}
	if call := parent.AsCall(); call.FunctionName() == operators.Index || call.FunctionName() == operators.In {
		for _, arg := range call.Args() {
			if key, ok := arg.AsLiteral().(types.String); ok {
				return string(key), true
			}
		}
	}
	return "", false
}

// Evaluate reports whether the expression is true. With an error, such as a missing key or too high a cost, the result
// is false.
func (e *Expression) Evaluate(f Inputs) (bool, error) {
	result, _, err := e.program.Eval(map[string]any{
		"topic.name": f.Name, "topic.plan": f.Plan, "topic.configs": f.Configs,
		"topic.partitions": f.Partitions, "topic.replication_factor": f.ReplicationFactor,
		namespaceVariable + ".name": f.Namespace.Name, namespaceVariable + ".tenant": f.Namespace.Tenant,
		namespaceVariable + ".instance": f.Namespace.Instance, namespaceVariable + ".environment": f.Namespace.Environment,
		"principal": f.Principal,
	})
	return err == nil && result == types.True, err
}
