cdef class RecordSpread(LawMove):
    """Changes nothing: it records in the state the mean square of what multiplies a law's noise, for results."""

    cdef int entry

    def __init__(self, plan, Parts parts):
        LawMove.__init__(self, plan, parts)
        self.entry = self.system.dimension + self.system.problem.spread_records[plan.law]

    cdef void step(self, Clock clock) noexcept nogil:
        cdef const double* sums = self.system.rows.run(self, 2)
        self.system.position[self.entry] = sums[0] / sums[1] if sums[1] else 1

    cdef void visit(self, Block block) noexcept nogil:
        cdef double* squares = take(&block, 1)
        cdef const double* weight
        cdef int i, j
        for j in range(self.equation_count):
            if (<SpreadEquation>self.equations[j]).previous < 0:
                (<SpreadEquation>self.equations[j]).sum_spread(block, self.system.no_focus, squares)
                for i in range(block.size):
                    squares[i] = exp(2 * squares[i])
            weight = (<Equation>self.equations[j]).weight + block.start
            block.sums[0] += dot(weight, squares, block.size)
            block.sums[1] += total_of(weight, block.size)
