package consumer

// assign runs a new lane on a goroutine that has finished another, if there is
// one: growing a fresh stack costs more than a quick handler does. The caller holds mu.
func (s *session) assign(l *lane) {
	select {
	case s.idle <- l:
	default:
		s.tasks.Go(func() {
			for ; l != nil; l = <-s.idle {
				s.work(l)
			}
		})
	}
}

// dismissIdle ends the goroutines that wait for a lane. The caller holds mu.
func (s *session) dismissIdle() {
	for !s.closed {
		select {
		case s.idle <- nil:
		default:
			return
		}
	}
}
