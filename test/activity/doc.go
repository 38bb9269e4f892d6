// Package activity tests, from outside, what replicas record of their clients and tell each other.
package activity
