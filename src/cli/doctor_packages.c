#include "cli/doctor_packages.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/json_value.h"
#include "model/names.h"
#include "util/text.h"

char *package_site(const struct patient *patient, const char *package, const char *library)
{
	const json_t *folders = patient_detail(patient, "python", "path");
	char *inside = xasprintf("/%s/", package), *site = NULL, *end = NULL;

	if (patient_find_library(patient, library, &site))
		for (char *at = site; (at = strstr(at, inside)); at++)
			end = at;
	if (end) {
		*end = '\0';
	} else {
		free(site);
		site = NULL;
	}
	for (size_t i = 0; !site && i < json_array_size(folders); i++) {
		const char *folder = json_string_value(json_array_get(folders, i));
		char *path = xasprintf("%s%s__init__.py", folder ? folder : "", inside);

		if (folder && access(path, F_OK) == 0)
			site = xstrdup(folder);
		free(path);
	}
	free(inside);
	return site;
}

void package_say_version(const char *site, const char *package, struct finding *finding)
{
	char *pattern = xasprintf("%s/%s-*.dist-info", site, package);
	glob_t found;

	if (glob(pattern, 0, NULL, &found) == 0) {
		const char *start = path_base(found.gl_pathv[0]) + strlen(package) + 1;
		char *version = xstrndup(start, strlen(start) - strlen(".dist-info"));

		finding_say(finding, HEALTH_OK, "%s: ", version);
		JSON_SET(finding->details, "version", json_text(version));
		free(version);
	} else {
		finding_say(finding, HEALTH_OK, "In %s: ", site);
	}
	globfree(&found);
	free(pattern);
}

bool file_mentions(const char *path, const char *text)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat file;
	void *bytes = fd >= 0 && fstat(fd, &file) == 0
			      ? mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
			      : MAP_FAILED;
	bool mentions = bytes != MAP_FAILED && memmem(bytes, file.st_size, text, strlen(text));

	if (bytes != MAP_FAILED)
		munmap(bytes, file.st_size);
	close(fd);
	return mentions;
}

bool pool_say_blocks(const struct patient *patient, enum source source, struct finding *finding)
{
	int64_t allocs = patient_allocs(patient, source);

	if (allocs)
		finding_say(finding, HEALTH_OK, "%s%s block%s seen in the pool %s.",
			    text_ends_with(buf_text(&finding->text), ".") ? " " : "",
			    format_count(allocs).text, allocs == 1 ? "" : "s",
			    source_info(source)->id);
	return allocs;
}

bool process_has_feature(pid_t pid, enum feature feature)
{
	char *value = pid ? process_variable(pid, ENV_FEATURES) : NULL;
	bool is_on = (value ? strtoul(value, NULL, 10) : FEATURE_DEFAULT) & feature;

	free(value);
	return is_on;
}
