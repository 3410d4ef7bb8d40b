//! The texts that the inputs give a node, each with the path of its input.

use super::Resolver;
use crate::inputs::NodeadmOptions;
use crate::user_data::text::without_bom;
use crate::value::Path;

impl Resolver<'_> {
    /// All that a node runs or parses.
    pub(crate) fn programs(&self) -> Vec<(Path, String)> {
        let mut all = Vec::new();
        for (path, hook) in self.active_hooks() {
            let command = hook.exec_container.and_then(|run| run.command);
            all.extend(command.map(|words| (path.key("execContainer").key("command"), words.join(" "))));
            all.extend(hook.script.map(|script| (path.key("script"), script)));
            all.extend(hook.manifest.map(|manifest| (path.key("manifest"), manifest)));
        }
        let parts = self.draft.items::<NodeadmOptions>("nodeadmExtraOptions");
        all.extend(parts.into_iter().map(|(path, part)| (path.key("content"), part.content)));
        all.extend(self.file_contents().filter(|(_, content)| without_bom(content).starts_with("#!")));
        for input in ["kubeletExtraArgs", "bootstrapExtraArgs"] {
            all.extend(self.draft.known_part(input).map(|line| (input.into(), line)));
        }
        all.extend(self.own_user_data().ok().flatten().map(|whole| ("userData".into(), whole)));
        all
    }

    pub(crate) fn file_contents(&self) -> impl Iterator<Item = (Path, String)> {
        let all = self.each_file().into_iter().flatten();
        all.filter_map(|(path, file)| Some((path.key("content"), file.content?)))
    }
}
