#include "collector/tenancy.h"

#include "util/number.h"

/* More than the driver's own cache could absorb. */
#define TELLING_GROWTH_BYTES (128 * MIB)

static const struct tenant *find_tenant(const struct reading *reading, pid_t pid)
{
	for (size_t i = 0; i < reading->tenant_count; i++)
		if (reading->tenants[i].pid == pid)
			return &reading->tenants[i];
	return NULL;
}

static struct known_tenant *find_known(const struct tenancy *tenancy, pid_t pid)
{
	vec_each(known, &tenancy->known)
		if (known->tenant.pid == pid)
			return known;
	return NULL;
}

static struct claim *find_claim(const struct tenancy *tenancy, uint32_t process)
{
	vec_each(claim, &tenancy->claims)
		if (claim->stake.process == process)
			return claim;
	return NULL;
}

static const struct stake *find_stake(const struct census *census, uint32_t process)
{
	for (size_t i = 0; i < census->stake_count; i++)
		if (census->stakes[i].process == process)
			return &census->stakes[i];
	return NULL;
}

static bool is_claimed(const struct tenancy *tenancy, pid_t pid)
{
	vec_each(claim, &tenancy->claims)
		vec_each(each, &claim->pids)
			if (*each == pid)
				return true;
	return false;
}

/* Were they the host's, the job's own would have no namesake here. */
static bool pids_are_ours(const struct census *census)
{
	for (size_t i = 0; i < census->reading->tenant_count; i++)
		if (census->namesakes[i] == NAMESAKE_NONE)
			return false;
	for (size_t i = 0; census->is_quiet && i < census->stake_count; i++)
		if (!find_tenant(census->reading, census->stakes[i].pid))
			return false;
	return true;
}

static void follow_tenants(struct tenancy *tenancy, const struct census *census)
{
	const struct reading *reading = census->reading;

	for (size_t i = tenancy->known.count; i-- > 0;)
		if (!find_tenant(reading, tenancy->known.items[i].tenant.pid))
			vec_remove(&tenancy->known, i);
	for (size_t i = 0; i < reading->tenant_count; i++)
		if (!find_known(tenancy, reading->tenants[i].pid))
			*vec_add(&tenancy->known) =
				(struct known_tenant){ reading->tenants[i], census->time_ns };
}

/* The claim of a process that has ended stays, as the driver takes a while to let it go. */
static void follow_claims(struct tenancy *tenancy, const struct census *census)
{
	for (size_t i = tenancy->claims.count; i-- > 0;) {
		struct claim *claim = &tenancy->claims.items[i];
		bool is_lost = claim->pids.count > 1 && !find_stake(census, claim->stake.process);

		for (size_t k = claim->pids.count; k-- > 0;) {
			struct known_tenant *known = find_known(tenancy, claim->pids.items[k]);

			if (known && is_lost)
				known->since_ns = census->time_ns;
			if (!known || is_lost)
				vec_remove(&claim->pids, k);
		}
		if (!claim->pids.count) {
			vec_free(&claim->pids);
			vec_remove(&tenancy->claims, i);
		}
	}
}

static bool grew_by(const struct tenancy *tenancy, const struct census *census, pid_t pid,
		    int64_t bytes)
{
	int64_t growth =
		find_tenant(census->reading, pid)->bytes - find_known(tenancy, pid)->tenant.bytes;

	return growth >= bytes / 2 && growth <= bytes * 2;
}

/* Only if some tenant did grow with the process are those ruled out that did not. */
static void narrow_by_growth(const struct tenancy *tenancy, const struct census *census,
			     struct claim *claim, int64_t bytes)
{
	bool is_matched = false;

	vec_each(pid, &claim->pids)
		is_matched |= grew_by(tenancy, census, *pid, bytes);
	for (size_t i = claim->pids.count; is_matched && i-- > 0;)
		if (!grew_by(tenancy, census, claim->pids.items[i], bytes))
			vec_remove(&claim->pids, i);
}

static void learn(struct tenancy *tenancy, const struct census *census, bool by_pid)
{
	for (size_t i = 0; i < census->stake_count; i++) {
		const struct stake *stake = &census->stakes[i];
		struct claim *claim = find_claim(tenancy, stake->process);

		if (!claim) {
			claim = vec_add(&tenancy->claims);
			vec_each(known, &tenancy->known)
				*vec_add(&claim->pids) = known->tenant.pid;
		} else if (stake->bytes - claim->stake.bytes >= TELLING_GROWTH_BYTES) {
			narrow_by_growth(tenancy, census, claim, stake->bytes - claim->stake.bytes);
		}
		if (by_pid) {
			vec_resize(&claim->pids, 1);
			claim->pids.items[0] = stake->pid;
		}
		claim->stake = *stake;
	}
	vec_each(known, &tenancy->known)
		known->tenant = *find_tenant(census->reading, known->tenant.pid);
}

/* If N processes have only N tenants between them, those are the job's, whichever is which. */
static bool is_settled(const struct tenancy *tenancy, const struct census *census)
{
	size_t claimed = 0;

	for (size_t i = 0; i < census->stake_count; i++)
		if (!find_claim(tenancy, census->stakes[i].process))
			return false;
	for (size_t i = 0; i < census->reading->tenant_count; i++) {
		pid_t pid = census->reading->tenants[i].pid;
		bool is_ours = is_claimed(tenancy, pid);

		/* The first suggests a list that has left one of the job's out. */
		if (is_ours ? census->namesakes[i] == NAMESAKE_STRANGER
			    : census->time_ns - find_known(tenancy, pid)->since_ns < PROBATION_NS)
			return false;
		claimed += is_ours;
	}
	return claimed == tenancy->claims.count;
}

enum tenancy_answer tenancy_judge(struct tenancy *tenancy, const struct census *census,
				  bool *is_stranger)
{
	const struct reading *reading = census->reading;
	bool by_pid;

	if (reading->tenants_error || reading->tenant_count == MAX_TENANTS)
		return TENANCY_UNKNOWN;
	by_pid = pids_are_ours(census);
	follow_tenants(tenancy, census);
	follow_claims(tenancy, census);
	if (census->is_quiet)
		learn(tenancy, census, by_pid);
	if (!by_pid && !is_settled(tenancy, census))
		return TENANCY_UNKNOWN;
	for (size_t i = 0; i < reading->tenant_count; i++)
		is_stranger[i] = by_pid ? census->namesakes[i] == NAMESAKE_STRANGER
					: !is_claimed(tenancy, reading->tenants[i].pid);
	return by_pid ? TENANCY_BY_PID : TENANCY_BY_CONDUCT;
}

bool tenancy_is_own(const struct tenancy *tenancy, pid_t pid)
{
	vec_each(claim, &tenancy->claims)
		if (claim->pids.count == 1 && claim->pids.items[0] == pid)
			return true;
	return false;
}

void tenancy_free(struct tenancy *tenancy)
{
	vec_each(claim, &tenancy->claims)
		vec_free(&claim->pids);
	vec_free(&tenancy->claims);
	vec_free(&tenancy->known);
}
