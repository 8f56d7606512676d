cdef class LogLinkEquation(SpreadEquation):
    """outcome = exp(eta) + noise, whose spread may change. Its message takes exp to be its tangent at the anchors."""

    cdef void to_residuals(self, Block block, double* eta) noexcept nogil:
        cdef int i
        for i in range(block.size):
            eta[i] = exp(eta[i])
        SpreadEquation.to_residuals(self, block, eta)

    cdef void send_message(self, Block block) noexcept nogil:
        cdef Work work = block.work[self.number]
        cdef const double* anchors = self.anchors + block.start
        cdef double mean
        cdef int i
        SpreadEquation.send_message(self, block)
        for i in range(block.size):
            mean = exp(max(anchors[i], -30.0))
            work.gap[i] = anchors[i] + (work.gap[i] + work.base[i]) / mean - 1 - work.base[i]
            work.location[i] /= mean
            work.precision[i] *= mean * mean
            work.stretch[i] *= mean * mean

    cdef void evaluate(self, Block block, const double* eta, double* out) noexcept nogil:
        cdef double* score = block.work[self.number].score
        cdef int i
        self.evaluate_unscaled(block, eta, out)
        for i in range(block.size):
            score[i] *= exp(eta[i])
