package wire

// The versions of Produce at which its layout changes.
const (
	produceLogStart = 5
	produceMessages = 8
	produceFlexible = 9
	produceByID     = 13
)

// TopicRef is how a data-lane message names a topic.
type TopicRef struct {
	ByID bool
	ID   [16]byte
	Name Text
}

func (c *Cursor) topic(byID bool) TopicRef {
	if byID {
		return TopicRef{ByID: true, ID: c.id()}
	}
	return TopicRef{Name: c.Text()}
}

// ProduceWalker reads a Produce request, v3 to v13, in place. Call NextTopic until it returns false, and for each
// topic NextPartition until it returns false.
type ProduceWalker struct {
	Walk
	TransactionalID Text
	Acks            int16

	Topic     TopicRef
	Partition int32
	Records   []byte

	version            int16
	topics, partitions int
}

// WalkProduce reads up to the first topic.
func WalkProduce(frame []byte, h *Header) ProduceWalker {
	w := ProduceWalker{Walk: WalkRequest(frame, h, h.Version >= produceFlexible), version: h.Version}
	w.TransactionalID = w.c.NullableText()
	w.Acks = w.c.Int16()
	w.c.Take(4) // timeout
	w.topics = w.c.Count()
	return w
}

// NextTopic moves to the next topic.
func (w *ProduceWalker) NextTopic() bool {
	if w.topics == 0 {
		w.skipTags(0)
		return false
	}
	w.topics--
	w.Topic = w.c.topic(w.version >= produceByID)
	w.partitions = w.c.Count()
	return w.c.err == nil
}

// NextPartition moves to the topic's next partition.
func (w *ProduceWalker) NextPartition() bool {
	if w.partitions == 0 {
		w.skipTags(0)
		return false
	}
	w.partitions--
	w.Partition = w.c.Int32()
	w.Records = w.c.Bytes()
	w.skipTags(0)
	return w.c.err == nil
}

// ProduceReplyWalker reads a Produce reply, v3 to v13, in place. Error texts and broker addresses set NeedsFullDecode.
type ProduceReplyWalker struct {
	Walk
	Topic TopicRef

	version  int16
	topics   int
	throttle []byte
}

// WalkProduceReply reads up to the first topic.
func WalkProduceReply(frame []byte, version int16) ProduceReplyWalker {
	w := ProduceReplyWalker{Walk: WalkReply(frame, version >= produceFlexible), version: version}
	w.topics = w.c.Count()
	return w
}

// NextTopic moves to the next topic, past all its partitions.
func (w *ProduceReplyWalker) NextTopic() bool {
	if w.topics == 0 {
		w.throttle = w.c.Take(4)
		w.skipTags(0)
		return false
	}
	w.topics--
	w.Topic = w.c.topic(w.version >= produceByID)
	for range w.c.Count() {
		w.skipPartition()
	}
	w.skipTags(0)
	return w.c.err == nil
}

func (w *ProduceReplyWalker) skipPartition() {
	w.c.Take(4 + 2 + 8 + 8) // index, error code, base offset, append time
	if w.version >= produceLogStart {
		w.c.Take(8)
	}
	if w.version >= produceMessages {
		for range w.c.Count() {
			w.NeedsFullDecode = true
			w.c.Take(4)
			w.c.NullableText()
			w.skipTags(0)
		}
		message := w.c.NullableText()
		if message.Value != "" {
			w.NeedsFullDecode = true
		}
	}
	w.skipTags(1) // 0 is the current leader's id and epoch
}

// Throttle raises the reply's throttle time. The walk must have ended without an error.
func (w *ProduceReplyWalker) Throttle(millis int32) { raiseInt32(w.throttle, millis) }
