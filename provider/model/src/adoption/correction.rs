//! Taking back what the first program after an import was trusted with.
//!
//! Nothing can check that its bootstrap inputs describe the imported user data. Removing one so
//! says that it did not, and is no request to throw that user data away.

use std::collections::BTreeSet;

use super::baseline::note_digests;
use crate::cloud::Facts;
use crate::eks::ami::Image;
use crate::inputs::{Draft, Taint};
use crate::resolve::effects::Trait;
use crate::resolve::{Prior, Resolver};
use crate::state::{ImportedUserData, Retained};
use crate::value::{Known, Path};

/// Where `new` only corrects what `old` said of the imported user data, makes it the baseline.
pub(super) fn accept(retained: &mut Retained, old: &Draft, new: &Draft) -> Known<()> {
    let Some(user_data) = retained.source().and_then(|source| source.user_data.as_ref()) else {
        return Ok(());
    };
    let is_system_on_trust = retained.image == Image::Custom && retained.custom_os.is_none();
    let trusted = Trait::Bootstrap.inputs().chain(is_system_on_trust.then_some("operatingSystem"));
    let withdrawn = Vec::from_iter(trusted.filter(|input| old.is_set(*input) && new.is_unset(*input)));
    let taints = claims_found_taints(user_data, old, new)?.then_some("taints");
    let paths = Vec::from_iter(withdrawn.iter().copied().chain(taints).map(Path::from));
    let corrected = old.clone().overlaid(new, &paths);

    let facts = &Facts::default();
    let [was, now, wanted] =
        [old, &corrected, new].map(|draft| Resolver { draft, facts, prior: Prior::Updating(retained) });
    if paths.is_empty() || !was.keeps_user_data()? || now.bootstrap_digest()? != wanted.bootstrap_digest()? {
        return Ok(());
    }
    let is_news = was.bootstrap_digest()? != now.bootstrap_digest()?;
    let Some(adoption) = &mut retained.adoption else { return Ok(()) };
    adoption.withdrawn_inputs = withdrawn.into_iter().filter(|_| is_news).map(String::from).collect();
    let Some(source) = &mut adoption.source else { return Ok(()) };
    let (is_foreign, digest) = (source.is_foreign, source.digest.clone());
    let in_use = retained.template.clone();
    source.user_data.iter_mut().for_each(|user_data| user_data.digest = None);
    note_digests(retained, &corrected);

    // Only the imported version stands for whichever inputs we say. One of ours says so itself.
    if !is_foreign {
        retained.template = in_use;
        let source = retained.adoption.as_mut().and_then(|adoption| adoption.source.as_mut());
        source.into_iter().for_each(|source| source.digest = digest.clone());
    }
    Ok(())
}

/// Whether `new` adds only taints that the user data has had all along.
fn claims_found_taints(user_data: &ImportedUserData, old: &Draft, new: &Draft) -> Known<bool> {
    if user_data.taints.is_empty() {
        return Ok(false);
    }
    let (old, new): (BTreeSet<Taint>, BTreeSet<Taint>) =
        (old.get_or_default("taints")?, new.get_or_default("taints")?);
    Ok(old != new && old.is_subset(&new) && new.is_subset(&user_data.taints))
}
