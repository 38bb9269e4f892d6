// Package schemas tests produce.schema and the schema registry's listener from outside.
package schemas
