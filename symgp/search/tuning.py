"""The default search's tuning numbers, each with its reason.

The moves and their shares are in `evolution/moves.py`, the strategies in `strategies.py`, and the
numbers within an attempt at a large formula in `large/`. Work is in the priced seconds of
`engine.costs`. An error is a mean squared residual over the target's variance, and a complexity is
that of `algebra.skeleton`. Most values were settled by trial on the suites that the README names;
each reason says what goes wrong when the value moves.
"""

# Rows

# More rows than this barely change which formula wins, and slow every promotion.
SEARCH_ROWS = 10_000
# A formula that is exact on the sample but not on all rows starts a new attempt, up to this many.
ATTEMPTS = 3
# The rows where it did worst that then join the sample: enough to outweigh an imitation's gain.
MISSED_ROWS = 200
# The stages begin again without suspected outliers at most so often, as each may cost a second.
FRESH_STARTS = 3
# Outliers steer the search only if no more than this share of the other rows' variance is left.
# Otherwise they may be the only rows where the law rises above the noise.
ERROR_TO_SUSPECT = 0.5
# A polynomial shows outliers only on this many rows, and is refitted without this share of them.
ROWS_FOR_POLYNOMIAL, TRIMMED_SHARE = 40, 0.05
# A row is suspected too if it misses by this many times both the target's spread and its own rise.
GROSS_MISS = 2.0
# On fewer, a row is suspected if one of up to this degree misses it by so many standard errors.
HINT_DEGREE, SUSPECT_ERRORS = 6, 7.0
# While rows are left out, one of so many episodes works on all of them.
EPISODES_FOR_ONE_ON_ALL_ROWS = 6

# Stages of linear algebra

# With fewer rows than this, any few entries of a bank fit them.
FEWEST_ROWS_TO_SOLVE = 4
# Entries of the bank for the first look, which must take milliseconds, and for the later ones.
SMALL_BANK, LARGE_BANK = 400, 1500
# Entries for the exhaustive searches over pairs. The second takes seconds.
EXHAUSTIVE_BANKS = (10_000, 70_000)
# The work given to evolution before the second, since it finds most formulas sooner.
WORK_BEFORE_LARGEST_BANK = 1.5
# The most numbers in a bank's table of values, which keeps a whole fit under 500 MB.
MOST_TABLE_VALUES = 1_400_000
# Rows for a greedy search: a few for each term on clean data, and more to average out noise.
GREEDY_ROWS, NOISY_ROWS = 100, 300
# An exhaustive search needs only enough rows beyond two for each variable to rule out chance.
SPARE_EXHAUSTIVE_ROWS = 18
# Past this many variables, a bank is all products of variables, and pairs of them find nothing.
MOST_VARIABLES_FOR_PAIRS = 12
# Ratios with a function inside are tried for each variable and function, so only for a few.
MOST_VARIABLES_WITH_FUNCTION = 3
# The costliest function that is tried there.
MOST_FUNCTION_COST = 2
# Terms of the rough sum that the first look always proposes, as a start for evolution.
ROUGH_SUM_TERMS = 4
# A solution found through noise is refitted only if it starts within this factor of the best error.
NOISY_SOLUTION_SLACK = 2.0
# Forms in dimensionless groups that get the linear algebra too; the first are the simplest.
DIMENSIONLESS_FORMS = 2
# The best formula's gradient shows symmetries only if its error is below this.
GUIDE_ERROR = 0.05

# Standard shapes

# Enough rows to show a narrow peak or some dozens of waves, and few enough to scan in milliseconds.
SHAPE_ROWS = 300
# A shape is also tried times these powers of its variable, which a fit then frees.
SHAPE_POWERS = (1, -1, 2.9)
# The most peaks, waves and so on of one kind that are tried together at first.
MOST_REPEATS = 5
# Where a shape joins something else, only so many of the closest families are fitted.
SHAPES_FITTED = 14
# A shape starts from a grid, so it gets more steps and a finer tolerance than a child does.
SHAPE_FIT = (3e-4, 80)
# Two shapes that can nearly stand in for each other need this to reach the last digits.
PATIENT_FIT = (1e-5, 400)
# Pruning is mild here, since promotion prunes again on all rows and under the right noise.
NATS_PER_SHAPE_CONSTANT = 2.5
# So many fits are proposed, among those whose rough lengths are within this many nats of the best.
SHAPES_PROPOSED, SHAPE_MARGIN = 20, 40.0
# Shapes are joined to so many formulas in one variable, and to the best in up to so many.
SHAPE_PARENTS, MOST_VARIABLES_FOR_SHAPES = 3, 4
# On clean data one more shape always helps, so the rounds and the parents' nodes are limited.
SHAPE_ROUNDS, LARGEST_SHAPE_PARENT = 4, 36
# So many shapes are proposed in the place of one part, for each of so many parts and arguments.
SHAPES_IN_PLACE, PARTS_RESHAPED = 5, 4

# Large formulas

# Outlines, periodograms and screens of products need so many rows to beat chance. The second number
# is enough for an outline of 300 coefficients, or to tell a faint term from a million others.
FEWEST_ROWS_FOR_LARGE, LARGE_ROWS = 150, 1000
# The fewest and most columns for each. With fewer, other stages do the same; more take too long.
ASSEMBLY_COLUMNS, WAVE_COLUMNS, WIDE_COLUMNS = (2, 30), (2, 8), (4, 64)
# So many of the strongest waves are proposed, in at most so many rounds.
WAVES_PROPOSED, WAVE_ROUNDS = 3, 3
# The work for one attempt at assembling, for each column and at most. Most need a third of that.
ASSEMBLY_WORK_PER_COLUMN, ASSEMBLY_WORK = 0.35, 3.0
# In no more columns than this, most formulas are small enough for evolution, which gets more time.
FEW_COLUMNS = 5
# A greater error of an assembly may be noise.
ROUGH_ASSEMBLY = 1e-5
# After this much work, another attempt follows every so many episodes; or each one, if the best
# formula has many columns and is beyond their reach.
WORK_BEFORE_REASSEMBLY, EPISODES_PER_ASSEMBLY = 2.5, 3
# This share of them begin with a fresh outline; the second share, once the best is all but exact.
FRESH_OUTLINE_RATES = (0.6, 0.3)
# Their rows are weighted by the target's size, to a power between these.
TILTS = (-3.0, 1.0)
# Revising goes on while it gains this much in the logarithm of the error, or as much in size.
REVISION_GAIN = 0.5

# Reading the residuals

# Data recorded to fewer digits than this hides the exact linear relations.
CLEAN_DIGITS = 13
# Neighbouring residuals cannot show that data is noisy on fewer rows, or under a worse formula.
FEWEST_ROWS_TO_SEE_NOISE, WORST_ERROR_TO_SEE_NOISE = 200, 0.3
# Correlations of neighbouring residuals. Below the first they are noise alone, below the second
# mostly noise, and above the third mostly structure.
PURE_NOISE, MOSTLY_NOISE, MOSTLY_STRUCTURE = 0.1, 0.4, 0.5
# A formula with a higher error explains nothing, so its residuals say nothing of the noise.
USELESS_ERROR = 0.9
# The rows on which that correlation is measured, which gives it to about 0.03.
CORRELATION_ROWS = 1000

# Planning episodes

# After this many episodes, an error above ROUGH_ERROR suggests noise, or no short law at all.
EPISODES_BEFORE_REFINING, ROUGH_ERROR = 3, 1e-4
# The most complexity that parents may have. Higher, and the time goes on patching approximations.
CEILINGS = (16, 22)
# How far above the formula that it starts from an episode may go: about one more term.
HEADROOM = 6
# The same for an episode that seeks the part of one or two frozen variables afresh.
FROZEN_HEADROOM = 4
# A guess raises the ceiling to its own complexity, up to this.
LARGEST_GUESS = 50
# A few rows tell clean formulas apart, and every fit is then quick.
FEW_ROWS = 56
# More rows tell finer differences from noise, and leave time for fewer formulas.
MANY_ROWS, MOST_ROWS = (250, 1000), 4000
# Under noise, this share of the episodes that explore take many rows too.
MANY_ROWS_RATE = 0.7
# With a stated loss, this share of the episodes use its weights; the rest vary them, to explore.
STATED_WEIGHTS_RATE = 0.8
# A reduction can be wrong, so this share of the episodes on one take an earlier reduction.
ANY_REDUCTION_RATE = 0.25
# Where a variable's zero is far from its values, this share of the episodes work about its middle.
CENTRED_RATE = 0.6
# Declared units are surer than symmetries read from data, which then get only this share.
REDUCTION_BESIDE_UNITS_RATE = 0.2
# Episodes start short, since easy problems need few children, and grow up to a limit, since a
# fresh start then does better than a longer run.
FIRST_EVALUATIONS, EVALUATION_GROWTH, MOST_EVALUATIONS = 1000, 1.2, 3500
# One of so many episodes grows a large formula; more often, and smaller ones are found late. The
# second number is for many columns that did not come apart, where short episodes achieve little.
EPISODES_PER_GROWING, EPISODES_PER_URGENT_GROWING = 5, 2
# A large formula is reached through larger approximations, which need more rows to be told apart.
GROWING_CEILING, GROWING_ROWS = 38, 200
# Most that are found take half of this. After it, a fresh start does better than more patches.
GROWING_EVALUATIONS = 6000

# Planning ahead

# So many jobs are planned ahead at first, which keeps two workers busy; and at most so many, which
# does so for some dozens although jobs differ in length.
FEWEST_JOBS_AHEAD, MOST_JOBS_AHEAD = 2, 128
# One more is planned for each so much work. A job then knows of about half the work before it.
WORK_PER_JOB_AHEAD = 0.5
# A real gain drops all but the fewest, and one for each so much work. So a short search builds on
# a gain at once, and a long one wastes little of its workers' time.
WORK_PER_JOB_KEPT = 10.0
# Where only the clock ends a search, so many are planned for each worker.
JOBS_PER_WORKER = 3

# Within an episode

# Entries of an episode's bank of donors. Every graft scores all of them.
EPISODE_BANK = 1000
# Matings in a generation: few, so that a good child soon becomes a parent.
MATINGS = 14
# Children that fit the episode's rows exactly are checked on all rows at once, up to this many.
MOST_EXACT_CHECKS = 20
# The share of the grace period in which a late episode may still promote its elites.
EPISODE_GRACE = 0.13
# The archive's levels of complexity, and the skeletons that it keeps at each.
LEVELS, NICHES = 100, 6
# Errors that agree to this share are taken for one function, spelled two ways.
SAME_ERROR = 1e-3
# An elite whose error falls below this share of its old one counts as new, and unvisited.
RENEWING_GAIN = 0.7
# On an episode's few rows noise can keep the truth off the front, so this many more are promoted;
# but not if the best error is so low that there can be little noise.
RUNNERS_UP, NOISELESS_ERROR = 10, 1e-9
# In choosing parents, a unit of complexity and a turn as parent count this against the log error.
COMPLEXITY_HANDICAP, VISIT_HANDICAP = 0.22, 0.2
# A parent's complexity is limited to the ceiling times a uniform draw to this power.
PARENT_SKEW = 0.6

# Scoring a child

# A fit is abandoned unless it comes within LENIENCE of the best error among formulas that are
# RIVAL_MARGIN simpler, since pruning takes about that much out of a child.
LENIENCE, RIVAL_MARGIN = 2.0, 3
# How far above the ceiling a child may be before pruning; far more with free exponents, nearly all
# of which are pruned; and after pruning.
UNPRUNED_EXCESS, FREE_EXPONENT_EXCESS, PRUNED_EXCESS = 8, 68, 4
# A child's fit ends at this relative gain or after so many steps; only promotion needs more.
CHILD_TOLERANCE, CHILD_STEPS = 3e-3, 40
# A constant must gain this many nats to escape pruning. On a few rows, chance gains are large.
NATS_PER_CONSTANT, NATS_PER_CONSTANT_ON_FEW_ROWS = 5.0, 9.0
# A promoted formula starts near its minimum, and is fitted to this share of what pruning may cost.
PROMOTION_TOLERANCE, PROMOTION_STEPS = 1e-2, 30
# A slower wave that raises the error by more than this share is no alias: the rows are not so even.
ALIAS_SLACK = 0.01
# A term with this share of its variation on so few rows may be a spike through outliers.
SPIKE_SHARE, SPIKE_ROWS = 0.99, 2
# A row with more leverage than this may have a term to itself. An exact fit needs more, since exact
# laws over many decades have such rows; and with fewer rows than the last, most have.
SPIKE_LEVERAGE, EXACT_SPIKE_LEVERAGE, SPIKE_DATA = 0.9, 1 - 1e-9, 8
# Such a term must beat calling its rows outliers by this much, as the steep end of a law can.
NATS_AGAINST_A_SPIKE = 5.0
# On more rows than this, an outlier cannot pull a fit far enough to hide.
MOST_ROWS_TO_MASK = 200
# On no more rows than this, a fit is repeated without a row that is so many standard errors off.
MOST_ROWS_TO_BEND, DOUBTFUL_ERRORS = 30, 3.0
# A fit without some outliers can show more, and is then repeated up to so many times.
UNMASKING_ROUNDS = 3

# Stopping

# A smaller gain in description length is luck, and does not renew the search's patience.
REAL_GAIN = 4.0
# No search stops for noise, or pays to test for it, before this much work without a real gain.
LEAST_PATIENCE = 0.8
# But one power or call with one constant that gives three digits needs only the quick stages, which
# find any plain correction to it.
EVIDENT_COMPLEXITY, EVIDENT_ERROR, EVIDENT_PATIENCE = 3.0, 1e-6, 0.08
# An exact fit with no more long constants than this is no approximation; fewer on few rows.
CONVINCING_CONSTANTS, CONVINCING_ON_FEW_ROWS, ROWS_TO_CONVINCE = 7, 4, 50
# With more, the work spent on finding a shorter form is EXACT_PATIENCE at five constants, and
# doubles with every CONSTANTS_PER_DOUBLING more.
EXACT_PATIENCE, CONSTANTS_PER_DOUBLING = 0.3, 1.5
# A fit with a greater error is as good as doubles allow only because its parts cancel. With more
# than so many long constants, those may disguise something plain.
CANCELLING_ERROR, CANCELLING_CONSTANTS = 1e-26, 3
# An approximation gains a few digits with each constant; a fit with this many for each is a law.
DIGITS_PER_CONSTANT = 3.5
# A fit with fewer gets this much work for each constant, to find a shorter form.
PATIENCE_PER_CONSTANT = 0.5
# Unless it is no more than one power or call and an offset, which the quick stages have all tried.
TINY_COMPLEXITY = 4.5
# Residuals are noise while their correlation is below three standard errors plus this.
CORRELATION_ALLOWANCE = 0.02
# On unrounded data, a smaller error that took many constants is an approximation's, and no noise.
FAINTEST_NOISE = 1e-10
# The work before stopping for noise: more on a few unrounded rows, which cannot show structure.
NOISE_PATIENCE, FEW_ROWS_PATIENCE, ROWS_TO_SHOW_STRUCTURE = 1.0, 8.0, 100
# More work for each unit of error, since neighbours cannot show a law that is still all hidden.
PATIENCE_PER_ERROR = 8.0
# And this many times the work that finding the best formula took.
PATIENCE_PER_WORK = 2.0

# The conclusion

# The best few finalists are refitted and pruned on all rows; the others are only appraised there.
PROMOTED_FINALISTS = 3
# Neighbouring residuals that correlate by more than this are misfit, and their rows count for less;
# but for at least the second share, below which formulas lose accuracy that unseen rows confirm.
SHARED_MISFIT, LEAST_SHARE_OF_ROWS = 0.25, 0.4
# The pool keeps so many forms, since most turn out to repeat each other or to be patches on noise.
POOL_SIZE = 40
# It keeps those within so many nats of the best, which the held-out rows could still make up.
POOL_REACH = 12.0
# A form is refitted until its noise model settles, or so many times; heavy tails take eight.
MOST_REFITS = 10
# Formulas that are exact on so many rows are taken for one law, which spares clean fits the test.
ROWS_TO_SETTLE_A_LAW = 20
# This share of a time limit, up to so many seconds, is kept from the search to weigh the rivals.
RIVALS_SHARE, RIVALS_SECONDS = 0.03, 0.4
# A rival has at least these odds against the likeliest formula. More rivals would not be read.
LEAST_ODDS, MOST_RIVALS = 0.01, 8
# The shares of the grace period after which the pool is not refitted, nor rivals made exact.
POOL_GRACE, RIVAL_EXACTNESS_GRACE = 0.2, 0.5
# The shares of the grace period after which no more finalists are ranked, and no more of the
# front's constants are shortened. After all of it, the front is cut short.
RANKING_GRACE, SHORTENING_GRACE = 0.3, 0.6
# A formula whose terms are this many times larger than its values imitates by cancellation.
MOST_CANCELLATION = 1e5
