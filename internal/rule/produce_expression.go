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

// maxExpressionHeaders is the most distinct headers that a record may have when an expression reads them as a map.
const maxExpressionHeaders = 1024

// What an evaluation adds to Record.RuleWork: to start, for each unit of CEL's cost, and for each byte of headers.
const evalWork, costWork, headerByteWork = 1000, 200, 8

// partitionerExpression is a CEL expression that gives a record's partition.
type partitionerExpression struct{ program cel.Program }

// compilePartitionerExpression parses and type-checks an expression over key, value, headers and partitions.
func compilePartitionerExpression(source string) (*partitionerExpression, error) {
	env, err := cel.NewEnv(
		cel.Variable("key", cel.NullableType(cel.BytesType)),
		cel.Variable("value", cel.NullableType(cel.BytesType)),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.BytesType)),
		cel.Variable("partitions", cel.IntType),
		celHashFunction("murmur2", murmur2),
		celHashFunction("crc32", crc32.ChecksumIEEE),
		celHashFunction("fnv1a", fnv1a),
		ext.Strings(), cel.ParserExpressionSizeLimit(maxExpressionSize),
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
	program, err := env.Program(ast, cel.CostLimit(maxExpressionCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, err
	}
	return &partitionerExpression{program}, nil
}

// celHashFunction declares a CEL function that hashes bytes or a string.
func celHashFunction(name string, hash func([]byte) uint32) cel.EnvOption {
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

// partitionFor evaluates the expression for one record. Its errors include neither CEL's error nor an out-of-range
// result, because either could reveal the record's contents.
func (e *partitionerExpression) partitionFor(rec *record.Record, count int32) (int32, error) {
	result, details, err := e.program.Eval(&partitionerVariables{*rec, count})
	// CEL's cost leaves out the hash functions and the map of headers, which grow with the record.
	rec.RuleWork += evalWork + len(rec.Key) + len(rec.Value) + headerByteWork*len(rec.Headers)
	if cost := details.ActualCost(); cost != nil {
		rec.RuleWork += costWork * int(*cost)
	}
	partition, isInt := result.(types.Int)
	switch {
	case err != nil || !isInt:
		return 0, errors.New("it fails on this record, as it does on a null key or value, a missing header, a bad conversion or too much work")
	case partition < anyPartition || partition >= types.Int(count):
		return 0, fmt.Errorf("its result is not a partition from 0 to %d, or -1 for any", count-1)
	}
	return int32(partition), nil
}

// partitionerVariables gives CEL the variables of one record. It converts a variable only when the expression reads
// it.
type partitionerVariables struct {
	record     record.Record
	partitions int32
}

func (v *partitionerVariables) Parent() interpreter.Activation { return nil }

func (v *partitionerVariables) ResolveName(name string) (any, bool) {
	switch name {
	case "key":
		return celBytesOrNull(v.record.Key), true
	case "value":
		return celBytesOrNull(v.record.Value), true
	case "partitions":
		return types.Int(v.partitions), true
	case "headers":
		headers := map[string][]byte{}
		for name, value := range v.record.Headers.All {
			headers[string(name)] = value
			if len(headers) > maxExpressionHeaders {
				return types.NewErr("too many headers"), true
			}
		}
		return headers, true
	}
	return nil, false
}

// celBytesOrNull converts a record's key or value, and keeps null distinct from empty.
func celBytesOrNull(b []byte) ref.Val {
	if b == nil {
		return types.NullValue
	}
	return types.Bytes(b)
}
