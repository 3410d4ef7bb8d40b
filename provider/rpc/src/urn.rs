//! Resource names as the engine gives them.

/// `urn:pulumi:STACK::PROJECT::PARENT$TYPE::NAME`. Older engines send the type and the name only
/// in this form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Urn(String);

impl Urn {
    pub fn new(urn: impl Into<String>) -> Self {
        Self(urn.into())
    }

    /// The URN that the engine will give a resource. The stack is no part of its children's types.
    pub(crate) fn compose(stack: &str, project: &str, parent: &Self, type_token: &str, name: &str) -> Self {
        let types = match parent.qualified_type() {
            "" | "pulumi:pulumi:Stack" => type_token.into(),
            parents => format!("{parents}${type_token}"),
        };
        Self(format!("urn:pulumi:{stack}::{project}::{types}::{name}"))
    }

    /// The URN of this component's child with that `key`.
    pub fn of_child(&self, type_token: &str, key: &str) -> Self {
        let (stack, project, types) = (self.part(0), self.part(1), self.qualified_type());
        Self(format!("{stack}::{project}::{types}${type_token}::{}-{key}", self.name()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn stack(&self) -> &str {
        self.part(0).strip_prefix("urn:pulumi:").unwrap_or_default()
    }

    /// The resource's own type token, without its parents'.
    pub fn type_token(&self) -> &str {
        self.qualified_type().rsplit('$').next().unwrap_or_default()
    }

    /// The type tokens of its parents and its own, which siblings of one type share.
    pub fn qualified_type(&self) -> &str {
        self.part(2)
    }

    /// The name that the program gave the resource, which may itself hold `::`.
    pub fn name(&self) -> &str {
        self.part(3)
    }

    fn part(&self, index: usize) -> &str {
        self.0.splitn(4, "::").nth(index).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_type_follows_the_last_parent_and_the_name_is_all_the_rest() {
        let urn = Urn::new("urn:pulumi:dev::app::a:b:Parent$c:d:Child::one::two$three");
        assert_eq!((urn.stack(), urn.type_token(), urn.name()), ("dev", "c:d:Child", "one::two$three"));
    }

    #[test]
    fn a_malformed_urn_has_no_type_and_no_name() {
        let urn = Urn::new("nonsense");
        assert_eq!((urn.type_token(), urn.name()), ("", ""));
    }
}
