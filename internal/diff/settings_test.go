package diff

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/users"
)

// Reflection cannot see into unexported fields or functions, so a change to a rule that kept its settings there would
// go unnoticed.
func TestEverySettingCanBeCompared(t *testing.T) {
	ownCase := []reflect.Type{
		reflect.TypeFor[rule.Bound](), reflect.TypeFor[[]*rule.Expression](), reflect.TypeFor[*rule.Topology](), reflect.TypeFor[*users.Set](),
		reflect.TypeFor[*snapshot.Namespace](),
	}
	var check func(path string, kind reflect.Type)
	check = func(path string, kind reflect.Type) {
		if slices.Contains(ownCase, kind) || kind.Implements(reflect.TypeFor[fmt.Stringer]()) {
			return
		}
		switch kind.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			check(path, kind.Elem())
		case reflect.Func, reflect.Chan, reflect.Interface:
			t.Errorf("%s cannot be compared: give its type a String method that spells out its settings", path)
		case reflect.Struct:
			for field := range kind.Fields() {
				if !field.IsExported() {
					t.Errorf("%s.%s is unexported: give %s a String method that spells out its settings", path, field.Name, kind)
					return
				}
				check(path+"."+field.Name, field.Type)
			}
		default:
		}
	}
	check("Policy", reflect.TypeFor[rule.Policy]())
	check("Snapshot", reflect.TypeFor[snapshot.Snapshot]())
}

func TestAFieldThatIsListedNowhereIsARule(t *testing.T) {
	type consume struct{ ReadCommitted bool }
	type policy struct{ Consume *consume }
	changed := edits(settingsOf(policy{&consume{true}}, ""), settingsOf(policy{}, ""))
	if len(changed) != 1 || !changed[0].isRule() || changed[0].String() != "consume.read_committed is removed" {
		t.Errorf("got %v", changed)
	}
}
