package neighbours

import (
	"testing"

	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
