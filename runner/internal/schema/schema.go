// Package schema reads the declaration of a stage type, and turns its settings into the text of a
// job and back.
package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/driftline/driftline/runner/stage"
)

// The names that any stage block may use, and so no type may declare.
const (
	ForEach   = "for_each"
	Seed      = "seed"
	Resources = "resources"
)

// A Schema is a stage type with its declaration read.
type Schema struct {
	stage.Type
	Body *Body
}

// A Body is the fields of a block.
type Body struct {
	// Fields are in the order of their declaration.
	Fields []*Field
	byName []*Field
}

// Role says how a field is set.
type Role int

// The roles, named after their tags.
const (
	Attribute Role = iota
	Block
	Label
	Derived
)

var roleTags = [...]string{Attribute: "attr", Block: "block", Label: "label", Derived: "derived"}

// A Field is one tagged field of a settings struct. Package stage explains the tags.
type Field struct {
	Name, Doc string
	Role      Role
	Index     []int
	Type      reflect.Type
	// Body describes a Block.
	Body *Body

	Required, Single, Draws, Scoped bool
	// Symbolic says that the field holds formulas.
	Symbolic bool
	// DefaultText is empty if there is no Default.
	DefaultText string
	Default     cty.Value
	// A bound that is absent is infinite.
	Min, Max, Above, Below float64
	OneOf                  []string
	Len                    int
	Pick                   string
}

// Field finds a field by name.
func (b *Body) Field(name string) *Field {
	at, found := slices.BinarySearchFunc(b.byName, name, func(f *Field, name string) int { return cmp.Compare(f.Name, name) })
	if !found {
		return nil
	}
	return b.byName[at]
}

// Names lists the fields that have a role.
func (b *Body) Names(role Role) []string {
	var names []string
	for _, f := range b.Fields {
		if f.Role == role {
			names = append(names, f.Name)
		}
	}
	return names
}

// A Registry holds stage types by name, and reads each declaration when it is first needed.
type Registry map[string]func() (*Schema, error)

// NewRegistry refuses two types of one name.
func NewRegistry(types []stage.Type) (Registry, error) {
	registry := make(Registry, len(types))
	for _, t := range types {
		if registry[t.Name] != nil {
			return nil, fmt.Errorf("two stage types are named %q", t.Name)
		}
		registry[t.Name] = sync.OnceValues(func() (*Schema, error) { return Of(t) })
	}
	return registry, nil
}

// Names lists the types in order.
func (r Registry) Names() []string { return slices.Sorted(maps.Keys(r)) }

// Of reads a type's declaration.
func Of(t stage.Type) (*Schema, error) {
	if !hclsyntax.ValidIdentifier(t.Name) || t.New == nil {
		return nil, fmt.Errorf("stage type %q needs an identifier for a name, and New", t.Name)
	}
	body, err := BodyOf(reflect.TypeOf(t.New()))
	if err == nil && (body.Field(ForEach) != nil || body.Field(Seed) != nil || body.Field(Resources) != nil) {
		err = errors.New("for_each, seed and resources belong to the runner")
	}
	if err != nil {
		return nil, fmt.Errorf("the declaration of stage type %s: %w", t.Name, err)
	}
	if len(t.Outputs) == 0 {
		t.Outputs = []stage.Output{{Name: "table"}}
	}
	return &Schema{Type: t, Body: body}, nil
}

// OutputsOf returns the outputs of a stage of this type, the main one first.
func (s *Schema) OutputsOf(settings stage.Stage) []stage.Output {
	if declarer, ok := settings.(stage.Declarer); ok {
		return declarer.DeclaredOutputs()
	}
	return s.Outputs
}

// BodyOf reads the tags of the struct that a pointer type leads to.
func BodyOf(pointer reflect.Type) (*Body, error) {
	if pointer == nil || pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a pointer to a struct", pointer)
	}
	body := &Body{}
	if err := body.add(pointer.Elem(), nil); err != nil {
		return nil, err
	}
	body.byName = slices.SortedFunc(slices.Values(body.Fields), func(a, b *Field) int { return cmp.Compare(a.Name, b.Name) })
	for i, f := range body.byName {
		if i > 0 && f.Name == body.byName[i-1].Name {
			return nil, fmt.Errorf("%s is declared twice", f.Name)
		}
		if picker := body.Field(f.Pick); f.Pick != "" && (picker == nil || picker.Type.Kind() != reflect.String) {
			return nil, fmt.Errorf("%s picks by %s, which is not a string attribute", f.Name, f.Pick)
		}
	}
	return body, nil
}

func (b *Body) add(settings reflect.Type, index []int) error {
	for member := range settings.Fields() {
		member.Index = slices.Concat(index, member.Index)
		role := slices.IndexFunc(roleTags[:], func(tag string) bool { return member.Tag.Get(tag) != "" })
		if role >= 0 {
			field, err := fieldOf(member, Role(role))
			if err != nil {
				return fmt.Errorf("%s: %w", member.Name, err)
			}
			b.Fields = append(b.Fields, field)
		} else if member.Anonymous && member.Type.Kind() == reflect.Struct {
			if err := b.add(member.Type, member.Index); err != nil {
				return err
			}
		}
	}
	return nil
}

func fieldOf(member reflect.StructField, role Role) (*Field, error) {
	tag := member.Tag
	words := strings.Split(tag.Get(roleTags[role]), ",")
	f := &Field{
		Name: words[0], Doc: tag.Get("doc"), Role: role, Index: member.Index, Type: member.Type,
		DefaultText: tag.Get("default"), Pick: tag.Get("pick"), Symbolic: holds(member.Type, FormulaType),
	}
	if !member.IsExported() || !hclsyntax.ValidIdentifier(f.Name) {
		return nil, errors.New("a tagged field is exported, and its name is an identifier")
	}
	options := map[string]*bool{"required": &f.Required, "single": &f.Single, "draws": &f.Draws, "scoped": &f.Scoped}
	for _, word := range words[1:] {
		if options[word] == nil {
			return nil, fmt.Errorf("there is no option %q", word)
		}
		*options[word] = true
	}
	if words := tag.Get("oneof"); words != "" {
		f.OneOf = strings.Split(words, ",")
	}
	if f.DefaultText != "" {
		f.Default = literal(f.DefaultText)
	}

	var errs []error
	number := func(name string, absent float64) float64 {
		if tag.Get(name) == "" {
			return absent
		}
		value, err := strconv.ParseFloat(tag.Get(name), 64)
		errs = append(errs, err)
		return value
	}
	f.Min, f.Max = number("min", math.Inf(-1)), number("max", math.Inf(1))
	f.Above, f.Below = number("above", math.Inf(-1)), number("below", math.Inf(1))
	f.Len = int(number("len", 0))

	var err error
	switch {
	case role == Block:
		f.Body, err = BodyOf(f.Type)
	case role == Label && f.Type.Kind() != reflect.String:
		err = errors.New("a label is a string")
	case role == Attribute && Describe(f.Type) == "":
		err = fmt.Errorf("an attribute cannot be a %v", f.Type)
	}
	return f, errors.Join(append(errs, err)...)
}

// literal reads a default, which is a word if it is nothing else.
func literal(text string) cty.Value {
	if expr, diags := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos); !diags.HasErrors() {
		if value, diags := expr.Value(nil); !diags.HasErrors() {
			return value
		}
	}
	return cty.StringVal(text)
}
