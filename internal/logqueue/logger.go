package logqueue

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/rs/zerolog"
)

// ForLogger returns a queue that passes its lines on to log. A zerolog logger does not reveal its writer, so each line
// is decoded and logged again, and gets log's own fields, hooks and sampling then.
func ForLogger(log zerolog.Logger) *Queue {
	return newQueue(log, func(l line) error { return logAgain(log, l) })
}

func logAgain(log zerolog.Logger, l line) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the logger panicked: %v", cause)
		}
	}()
	fields := json.NewDecoder(bytes.NewReader(l.json))
	if _, err := fields.Token(); err != nil { // the opening brace
		return err
	}
	e, message := log.WithLevel(l.level), ""
	for fields.More() {
		key, err := fields.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := fields.Decode(&value); err != nil {
			return err
		}
		switch key {
		case zerolog.LevelFieldName:
		case zerolog.MessageFieldName:
			if err := json.Unmarshal(value, &message); err != nil {
				return err
			}
		default:
			e = e.RawJSON(fmt.Sprint(key), value)
		}
	}
	e.Msg(message)
	return nil
}
