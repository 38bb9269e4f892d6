package rule

import (
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"

	"github.com/topicwarden/topicwarden/internal/record"
)

// partitionerHeaderLimit bounds the map that a record's headers become.
const partitionerHeaderLimit = 1024

// partitionerExpression is a CEL expression that gives a record's partition.
type partitionerExpression struct{ program cel.Program }

func compilePartitionerExpression(source string) (*partitionerExpression, error) {
	env, err := cel.NewEnv(
		cel.Variable("key", cel.NullableType(cel.BytesType)),
		cel.Variable("value", cel.NullableType(cel.BytesType)),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.BytesType)),
		cel.Variable("partitions", cel.IntType),
		partitionerFunction("murmur2", murmur2),
		partitionerFunction("crc32", crc32.ChecksumIEEE),
		partitionerFunction("fnv1a", fnv1a),
		ext.Strings(), cel.ParserExpressionSizeLimit(expressionSize),
	)
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, compileError(issues)
	}
	if !ast.OutputType().IsExactType(cel.IntType) {
		return nil, fmt.Errorf("gives %v, but a partition is an int", ast.OutputType())
	}
	program, err := env.Program(ast, cel.CostLimit(expressionCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, err
	}
	return &partitionerExpression{program}, nil
}

func partitionerFunction(name string, hash func([]byte) uint32) cel.EnvOption {
	binding := cel.UnaryBinding(func(arg ref.Val) ref.Val {
		switch arg := arg.(type) {
		case types.Bytes:
			return types.Int(hash(arg))
		case types.String:
			return types.Int(hash([]byte(arg)))
		}
		return types.MaybeNoSuchOverloadErr(arg)
	})
	return cel.Function(name,
		cel.Overload(name+"_bytes", []*cel.Type{cel.BytesType}, cel.IntType, binding),
		cel.Overload(name+"_string", []*cel.Type{cel.StringType}, cel.IntType, binding))
}

// place words its own errors: CEL's, and a stray result, can quote the record.
func (e *partitionerExpression) place(rec record.Record, count int32) (int32, error) {
	result, _, err := e.program.Eval(&partitionerVariables{rec, count})
	partition, isInt := result.(types.Int)
	switch {
	case err != nil || !isInt:
		return 0, errors.New("it fails on this record, as it does on a null key or value, a missing header, a bad conversion or too much work")
	case partition < partitionerAnywhere || partition >= types.Int(count):
		return 0, fmt.Errorf("its result is not a partition from 0 to %d, or -1 for any", count-1)
	}
	return int32(partition), nil
}

// partitionerVariables converts only what an expression asks for.
type partitionerVariables struct {
	record     record.Record
	partitions int32
}

func (v *partitionerVariables) Parent() interpreter.Activation { return nil }

func (v *partitionerVariables) ResolveName(name string) (any, bool) {
	switch name {
	case "key":
		return partitionerBytes(v.record.Key), true
	case "value":
		return partitionerBytes(v.record.Value), true
	case "partitions":
		return types.Int(v.partitions), true
	case "headers":
		headers := map[string][]byte{}
		for name, value := range v.record.Headers.All {
			if headers[string(name)] = value; len(headers) > partitionerHeaderLimit {
				return types.NewErr("too many headers"), true
			}
		}
		return headers, true
	}
	return nil, false
}

func partitionerBytes(b []byte) ref.Val {
	if b == nil {
		return types.NullValue
	}
	return types.Bytes(b)
}
