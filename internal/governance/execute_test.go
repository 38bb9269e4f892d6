package governance

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestABatchStaysUnderTheControllersRecordLimit(t *testing.T) {
	steps := []*Step{{metadataRecords: 3000}, {metadataRecords: 3000}, {metadataRecords: 9000}}
	for range 150 {
		steps = append(steps, &Step{metadataRecords: 1})
	}
	var sizes []int
	for _, batch := range batches(steps) {
		sizes = append(sizes, len(batch))
	}
	if want := []int{1, 1, 1, 100, 50}; !slices.Equal(sizes, want) {
		t.Errorf("got batches of %v, want %v", sizes, want)
	}
}

func TestNothingMoreIsSentAfterARequestWithoutAnAnswer(t *testing.T) {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()

	steps := []Step{{Physical: "old", Action: Delete, Status: Planned}, {Physical: "new", Action: Create, Status: Planned}}
	var reported []int
	execute(interrupted, client, steps, ApplyOptions{Progress: func(_ string, done, total int) { reported = append(reported, done, total) }})
	for i, want := range []string{"not tried", "the outcome is unknown"} {
		if steps[i].Status != Failed || !strings.Contains(steps[i].Reason, want) {
			t.Errorf("got %+v, want %q", steps[i], want)
		}
	}
	if !slices.Equal(reported, []int{1, 2, 2, 2}) {
		t.Errorf("progress was %v", reported)
	}
}
