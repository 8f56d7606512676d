# Values that are not linear in the position, such as the coefficients that a correlation implies, come from a short
# straight-line program. Running it backwards gives the gradient.

cdef enum Operation:
    ADD, MULTIPLY, EXP, LOG

cdef struct Instruction:
    Operation operation
    int target
    int left
    int right


cdef class Program(Owner):
    cdef int length
    cdef Instruction* instructions

    def __init__(self, program):
        operations = {"add": ADD, "multiply": MULTIPLY, "exp": EXP, "log": LOG}
        self.length, self.instructions = len(program), <Instruction*>self.bytes(len(program) * sizeof(Instruction))
        for j, (operation, target, left, right) in enumerate(program):
            self.instructions[j] = Instruction(operations[operation], target, left, right)

    cdef void run(self, double* values) noexcept nogil:
        cdef Instruction step
        cdef int j
        for j in range(self.length):
            step = self.instructions[j]
            if step.operation == ADD:
                values[step.target] = values[step.left] + values[step.right]
            elif step.operation == MULTIPLY:
                values[step.target] = values[step.left] * values[step.right]
            else:
                values[step.target] = exp(values[step.left]) if step.operation == EXP else log(values[step.left])

    cdef void pull_back(self, const double* values, double* gradient) noexcept nogil:
        cdef Instruction step
        cdef double slope
        cdef int j
        for j in range(self.length - 1, -1, -1):
            step = self.instructions[j]
            slope = gradient[step.target]
            if step.operation == ADD:
                gradient[step.left] += slope
                gradient[step.right] += slope
            elif step.operation == MULTIPLY:
                gradient[step.left] += slope * values[step.right]
                gradient[step.right] += slope * values[step.left]
            else:
                gradient[step.left] += slope * (values[step.target] if step.operation == EXP else 1 / values[step.left])
