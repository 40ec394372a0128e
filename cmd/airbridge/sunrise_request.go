package main

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"airbridge/sunrise/settings"
	"airbridge/sunrise/ws"
)

type namedCall struct {
	name   string
	opcode ws.Opcode
}

var namedCalls = []namedCall{
	{"overrides", ws.OpOverrides}, {"subscribe", ws.OpSubscribe}, {"dismantle", ws.OpDismantle}, {"equip", ws.OpEquip},
	{"unequip", ws.OpUnequip}, {"set-flags", ws.OpSetFlags}, {"selected", ws.OpSelected}, {"bootstrap", ws.OpBootstrap},
	{"pick", ws.OpPick}, {"change-character", ws.OpChangeCharacter}, {"loot", ws.OpLoot}, {"save-settings", ws.OpSaveSettings},
	{"write-back", ws.OpWriteBack}, {"pick-ability", ws.OpPickAbility}, {"buy", ws.OpBuy}, {"insert-plug", ws.OpInsertPlug},
	{"take-quest", ws.OpTakeQuest}, {"claim-record", ws.OpClaimRecord}, {"acquire", ws.OpAcquire}, {"equip-title", ws.OpEquipTitle},
	{"apply-plug", ws.OpApplyPlug}, {"claim-reward", ws.OpClaimReward},
}

// requestField is a field of a request, under its name in JSON.
type requestField struct {
	name     string
	optional bool
	value    reflect.Value
}

func fieldsOf(request ws.Request) (fields []requestField) {
	for field, value := range reflect.ValueOf(request).Elem().Fields() {
		if name, _, optional := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
			fields = append(fields, requestField{name, optional, value})
		}
	}
	return fields
}

// callSyntax returns the fields that a call takes.
func callSyntax(opcode ws.Opcode) string {
	var words []string
	if opcode == ws.OpSaveSettings {
		words = append(words, "[TABLE.COLUMN=]...")
	}
	for _, field := range fieldsOf(ws.NewRequest(opcode)) {
		if field.optional {
			words = append(words, "["+field.name+"=]")
		} else {
			words = append(words, field.name+"=")
		}
	}
	return strings.Join(words, " ")
}

// parseRequest reads a call's name or opcode, and its fields as NAME=VALUE.
func parseRequest(call string, assignments []string) (ws.Request, error) {
	opcode, err := parseNumber[ws.Opcode](call)
	if i := slices.IndexFunc(namedCalls, func(c namedCall) bool { return c.name == call }); i >= 0 {
		opcode = namedCalls[i].opcode
	} else if err != nil {
		return nil, usagef("%q is neither a call's name nor an opcode", call)
	}
	request, given := ws.NewRequest(opcode), map[string]bool{}
	for _, assignment := range assignments {
		name, text, _ := strings.Cut(assignment, "=")
		if given[name] {
			return nil, usagef("%s stands twice", name)
		}
		given[name] = true
		if err := setField(request, name, text); err != nil {
			return nil, usagef("%s: %v", assignment, err)
		}
	}
	for _, field := range fieldsOf(request) {
		if !field.optional && !given[field.name] {
			return nil, usagef("%s needs %s=; it takes: %s", call, field.name, callSyntax(opcode))
		}
	}
	if _, err := ws.EncodeRequest(0, request); err != nil {
		return nil, usagef("a value is out of range for %s, or is one that it cannot carry", call)
	}
	return request, nil
}

func setField(request ws.Request, name, text string) (err error) {
	save, isSave := request.(*ws.SaveSettings)
	if place, ok := settings.Find(name); ok && isSave {
		if save.Values == nil {
			save.Values = map[int]float64{}
		}
		if save.Values[place], err = strconv.ParseFloat(text, 64); err != nil {
			return errors.New("it must be a number")
		}
		return nil
	}
	fields := fieldsOf(request)
	i := slices.IndexFunc(fields, func(f requestField) bool { return f.name == name })
	if i < 0 {
		return fmt.Errorf("there is no such field; the call takes: %s", cmp.Or(callSyntax(request.Opcode()), "none"))
	}
	target := fields[i].value.Addr().Interface()
	if soid, ok := target.(encoding.TextUnmarshaler); ok {
		return soid.UnmarshalText([]byte(text))
	}
	if json.Unmarshal([]byte(text), target) != nil {
		return errors.New("it must be a whole number in the field's range, or for a list such as [1,2]")
	}
	if list := []json.RawMessage(nil); name == "key_bindings" && (json.Unmarshal([]byte(text), &list) != nil || len(list) != len(settings.Bindings{})) {
		return fmt.Errorf("it must list all %d pairs of keys", len(settings.Bindings{}))
	}
	return nil
}
