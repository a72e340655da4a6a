#pragma once

#include "scan/scan.hpp"

// Which pools an image is judged on, and how it fares in each.
namespace imgcheck {

/// What the command line says of pools.
struct PoolChoice {
    Strings hosts_files;
    Strings names;
    /// What is given here replaces that of each chosen pool.
    Strings gpus;
    std::string driver;
    std::string runtime;
};

/// Those of the files, or else of the policy. None if `--gpu` alone describes a host.
Pools choose_pools(const Policy& policy, const PoolChoice& choice);

/// Narrows `options.pools` to those in which the image can run, and puts them in `settings`. The result has an entry
/// for every pool, with a status for those that were left out.
std::vector<ReportedPool> place_in_pools(const Image& image, const DeployedContainer* deployed,
                                         const ScanOptions& options, Settings& settings);

/// Gives each pool that was judged its status. `findings` are as the policy graded them.
std::vector<ReportedPool> describe_pools(const Scan& scan, const Findings& findings);

}  // namespace imgcheck
