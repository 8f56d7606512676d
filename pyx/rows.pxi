# Passes over the rows, a block at a time. Each block has its own random stream and its own sums, which are added in
# block order, so the number of threads never changes a draw.

from cython.parallel cimport prange, threadid

cdef struct Work:
    # One equation's arrays for one block. x is the true value in focus; see equations/equation.pxi.
    double base[BLOCK]  # the linear predictor without x's term
    double gap[BLOCK]  # the message's centre, less `base`
    double precision[BLOCK]  # the message's
    double location[BLOCK]  # -d gap / d log scale
    double stretch[BLOCK]  # d precision / d log scale
    double score[BLOCK]  # d log likelihood / d predictor

cdef struct Block:
    Py_ssize_t start
    int size
    Stream* stream
    double* sums
    Work* work  # one for each equation

cdef struct Signal:
    volatile int stop


cdef class RowPass(Owner):
    cdef void visit(self, Block* block) noexcept nogil:
        pass


cdef class Rows(Owner):
    cdef Py_ssize_t count, blocks
    cdef int threads, equations
    cdef Stream* streams  # one a block, then the chain's own
    cdef double* partial_sums
    cdef double* sums
    cdef Work* work
    cdef Signal* signal

    def __init__(self, Py_ssize_t count, int equations, int most_sums, seed, int threads, stop):
        self.count, self.equations, self.threads = count, equations, threads
        self.blocks = (count + BLOCK - 1) // BLOCK
        self.streams = <Stream*>self.address(seed.generate_state((self.blocks + 1) * 4 * LANES, np.uint64))
        self.partial_sums = self.zeros(self.blocks * most_sums)
        self.sums = self.zeros(most_sums)
        # Aligned, so that no vector load straddles two cache lines.
        cdef size_t start = <size_t>self.zeros(threads * equations * sizeof(Work) // sizeof(double) + 8)
        self.work = <Work*>((start + 63) // 64 * 64)
        self.signal = <Signal*>self.address(stop)

    cdef double* run(self, RowPass job, int width) noexcept nogil:
        """Let `job` visit every block, and return the totals of the `width` sums that it keeps."""
        cdef Py_ssize_t b
        if self.threads == 1:
            for b in range(self.blocks):
                self.visit(job, b, width, 0)
        else:
            for b in prange(self.blocks, num_threads=self.threads, schedule="static"):
                self.visit(job, b, width, threadid())
        fill(self.sums, 0, width)
        for b in range(self.blocks):
            add_multiple(self.sums, 1, self.partial_sums + b * width, width)
        return self.sums

    cdef void visit(self, RowPass job, Py_ssize_t b, int width, int thread) noexcept nogil:
        cdef Block block
        if self.signal.stop:
            return
        block.start = b * BLOCK
        block.size = min(<Py_ssize_t>BLOCK, self.count - block.start)
        block.stream = &self.streams[b]
        block.sums = self.partial_sums + b * width
        block.work = self.work + thread * self.equations
        fill(block.sums, 0, width)
        job.visit(&block)
