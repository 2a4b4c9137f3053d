libinternal_la_SOURCES += \
	src/plan/choose.c \
	src/plan/contract.c \
	src/plan/contract.h \
	src/plan/contract_write.c \
	src/plan/epilogue.c \
	src/plan/gemm.h \
	src/plan/kernel.c \
	src/plan/launch.c \
	src/plan/operands.c \
	src/plan/plan.c \
	src/plan/plan.h \
	src/plan/planning.c \
	src/plan/planning.h \
	src/plan/problem.c \
	src/plan/sm100/instruction.c \
	src/plan/sm100/planner.c \
	src/plan/sm100/planner.h \
	src/plan/sm100/rules.c \
	src/plan/sm100/sm100.h \
	src/plan/sm80/sm80.h \
	src/plan/sm90/model.c \
	src/plan/sm90/planner.c \
	src/plan/sm90/planner.h \
	src/plan/sm90/sm90.h \
	src/plan/sm90/small_m.c \
	src/plan/target.c \
	src/plan/target.h
