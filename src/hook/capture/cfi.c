#include "hook/capture/cfi.h"

#include "hook/capture/machine.h"

#define MAX_REMEMBERED 8

enum opcode {
	CFA_NOP = 0x00,
	CFA_ADVANCE_LOC1 = 0x02,
	CFA_ADVANCE_LOC2 = 0x03,
	CFA_ADVANCE_LOC4 = 0x04,
	CFA_OFFSET_EXTENDED = 0x05,
	CFA_RESTORE_EXTENDED = 0x06,
	CFA_UNDEFINED = 0x07,
	CFA_SAME_VALUE = 0x08,
	CFA_REGISTER = 0x09,
	CFA_REMEMBER_STATE = 0x0a,
	CFA_RESTORE_STATE = 0x0b,
	CFA_DEF_CFA = 0x0c,
	CFA_DEF_CFA_REGISTER = 0x0d,
	CFA_DEF_CFA_OFFSET = 0x0e,
	CFA_DEF_CFA_EXPRESSION = 0x0f,
	CFA_EXPRESSION = 0x10,
	CFA_OFFSET_EXTENDED_SF = 0x11,
	CFA_DEF_CFA_SF = 0x12,
	CFA_DEF_CFA_OFFSET_SF = 0x13,
	CFA_VAL_OFFSET = 0x14,
	CFA_VAL_OFFSET_SF = 0x15,
	CFA_VAL_EXPRESSION = 0x16,
	CFA_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE = 0x2e,

	/* These three hold an operand in their low six bits. */
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
	CFA_OPERAND = 0x3f,

	OP_DEREF = 0x06,
	OP_BREG0 = 0x70,
};

enum where {
	UNCHANGED,
	UNDEFINED,
	AT_CFA,	    /* stored at CFA + offset */
	AT_FP,	    /* stored at fp + offset */
	SP_PLUS,    /* is sp + offset */
	FP_PLUS,    /* is fp + offset */
	OTHER_PLUS, /* is some other register + offset */
	INEXPRESSIBLE
};

struct place {
	enum where where;
	int32_t offset;
};

struct row {
	struct place cfa, sp, fp, ra;
};

struct program {
	const struct eh_function *function;
	uintptr_t location;
	struct row row, initial;
	struct row remembered[MAX_REMEMBERED];
	unsigned remembered_count;
};

/* Offsets are unsigned so that absurd ones wrap. They become INT32_MAX, which no rule holds. */
static struct place place(enum where where, uint64_t offset)
{
	return (struct place){ where,
			       (int64_t)offset == (int32_t)offset ? (int32_t)offset : INT32_MAX };
}

static struct place *column(const struct program *program, struct row *row, uint64_t reg)
{
	if (reg == program->function->ra_register)
		return &row->ra;
	if (reg == MACHINE_FP)
		return &row->fp;
	return reg == MACHINE_SP ? &row->sp : NULL;
}

static void set(struct program *program, uint64_t reg, struct place value)
{
	struct place *target = column(program, &program->row, reg);

	if (target)
		*target = value;
}

static void restore(struct program *program, uint64_t reg)
{
	const struct place *initial = column(program, &program->initial, reg);

	if (initial)
		set(program, reg, *initial);
}

static enum where based_on(uint64_t reg)
{
	if (reg == MACHINE_SP)
		return SP_PLUS;
	return reg == MACHINE_FP ? FP_PLUS : OTHER_PLUS;
}

static bool is_sum(struct place cfa)
{
	return cfa.where == SP_PLUS || cfa.where == FP_PLUS || cfa.where == OTHER_PLUS;
}

/* Knows only what GCC writes for a realigned stack: fp + n, which for the CFA is then loaded. */
static struct place read_expression(struct reader *code, bool loads)
{
	struct reader block = reader_block(code, reader_uleb(code));
	bool known = reader_unsigned(&block, 1) == OP_BREG0 + MACHINE_FP;
	int64_t offset = reader_sleb(&block);

	if (loads && reader_unsigned(&block, 1) != OP_DEREF)
		known = false;
	return place(known && !block.failed && block.at == block.end ? AT_FP : INEXPRESSIBLE,
		     offset);
}

/* Instructions whose first operand is a register. False for any other. */
static bool run_on_register(struct program *program, unsigned opcode, struct reader *code)
{
	uint64_t unit = program->function->data_unit;
	uint64_t reg = reader_uleb(code);
	struct place *cfa = &program->row.cfa;

	switch (opcode) {
	case CFA_OFFSET_EXTENDED:
		set(program, reg, place(AT_CFA, reader_uleb(code) * unit));
		return true;
	case CFA_OFFSET_EXTENDED_SF:
		set(program, reg, place(AT_CFA, reader_sleb(code) * unit));
		return true;
	case CFA_RESTORE_EXTENDED:
		restore(program, reg);
		return true;
	case CFA_UNDEFINED:
		set(program, reg, place(UNDEFINED, 0));
		return true;
	case CFA_SAME_VALUE:
		set(program, reg, place(UNCHANGED, 0));
		return true;
	case CFA_REGISTER:
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
		reader_uleb(code);
		set(program, reg, place(INEXPRESSIBLE, 0));
		return true;
	case CFA_EXPRESSION:
		set(program, reg, read_expression(code, false));
		return true;
	case CFA_VAL_EXPRESSION:
		reader_block(code, reader_uleb(code));
		set(program, reg, place(INEXPRESSIBLE, 0));
		return true;
	case CFA_DEF_CFA:
		*cfa = place(based_on(reg), reader_uleb(code));
		return true;
	case CFA_DEF_CFA_SF:
		*cfa = place(based_on(reg), reader_sleb(code) * unit);
		return true;
	case CFA_DEF_CFA_REGISTER:
		cfa->where = is_sum(*cfa) ? based_on(reg) : INEXPRESSIBLE;
		return true;
	default:
		return false;
	}
}

static bool run_one(struct program *program, struct reader *code)
{
	const struct eh_function *function = program->function;
	uint64_t unit = function->data_unit;
	unsigned opcode = reader_unsigned(code, 1);
	unsigned operand = opcode & CFA_OPERAND;
	struct place *cfa = &program->row.cfa;

	switch (opcode > CFA_OPERAND ? opcode - operand : opcode) {
	case CFA_ADVANCE_LOC:
		program->location += operand * function->code_unit;
		return true;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		program->location += reader_unsigned(code, 1u << (opcode - CFA_ADVANCE_LOC1)) *
				     function->code_unit;
		return true;
	case CFA_OFFSET:
		set(program, operand, place(AT_CFA, reader_uleb(code) * unit));
		return true;
	case CFA_RESTORE:
		restore(program, operand);
		return true;
	case CFA_REMEMBER_STATE:
		if (program->remembered_count == MAX_REMEMBERED)
			return false;
		program->remembered[program->remembered_count++] = program->row;
		return true;
	case CFA_RESTORE_STATE:
		if (!program->remembered_count)
			return false;
		program->row = program->remembered[--program->remembered_count];
		return true;
	case CFA_DEF_CFA_OFFSET:
		*cfa = place(is_sum(*cfa) ? cfa->where : INEXPRESSIBLE, reader_uleb(code));
		return true;
	case CFA_DEF_CFA_OFFSET_SF:
		*cfa = place(is_sum(*cfa) ? cfa->where : INEXPRESSIBLE, reader_sleb(code) * unit);
		return true;
	case CFA_DEF_CFA_EXPRESSION:
		*cfa = read_expression(code, true);
		return true;
	case CFA_GNU_ARGS_SIZE:
		reader_uleb(code);
		return true;
	case CFA_NEGATE_RA_STATE: /* every return address is stripped, signed or not */
	case CFA_NOP:
		return true;
	default:
		return run_on_register(program, opcode, code);
	}
}

static bool run(struct program *program, struct reader code, uintptr_t addr)
{
	while (code.at < code.end && program->location <= addr)
		if (!run_one(program, &code))
			return false;
	return !code.failed;
}

static bool fits(int32_t offset, unsigned bits)
{
	return offset % 8 == 0 && offset / 8 >= -(1 << (bits - 1)) && offset / 8 < 1 << (bits - 1);
}

static bool is_slot(struct place saved)
{
	return saved.where == AT_CFA && fits(saved.offset, RULE_SLOT_BITS);
}

static enum rule_kind classify(const struct row *row)
{
	if (row->ra.where == UNDEFINED)
		return RULE_OUTERMOST;
	if (!(is_slot(row->ra) && row->ra.offset) &&
	    !(MACHINE_HAS_LR && row->ra.where == UNCHANGED))
		return RULE_COMPLEX;
	if (row->sp.where != UNCHANGED || !fits(row->cfa.offset, RULE_CFA_BITS))
		return RULE_COMPLEX;
	if (row->cfa.where == AT_FP)
		return row->fp.where == AT_FP && !row->fp.offset ? RULE_REALIGNED : RULE_COMPLEX;
	if (!is_slot(row->fp) && row->fp.where != UNCHANGED)
		return RULE_COMPLEX;
	if (row->cfa.where == SP_PLUS)
		return RULE_FROM_SP;
	return row->cfa.where == FP_PLUS ? RULE_FROM_FP : RULE_COMPLEX;
}

union rule cfi_rule(const struct eh_function *function, uintptr_t addr)
{
	struct program program = { .function = function, .location = function->start };
	union rule rule = { .word = 0 };

	rule.kind = RULE_COMPLEX;
	if (function->signal_frame || !run(&program, function->common, addr))
		return rule;
	program.initial = program.row;
	if (!run(&program, function->own, addr))
		return rule;
	rule.kind = classify(&program.row);
	rule.cfa = program.row.cfa.offset / 8;
	rule.ra = program.row.ra.offset / 8;
	rule.saves_fp = program.row.fp.where == AT_CFA;
	rule.fp = program.row.fp.offset / 8;
	return rule;
}
